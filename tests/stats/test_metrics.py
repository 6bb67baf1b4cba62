import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from foldwise.schemas.fitted import Predicted
from foldwise.schemas.spec import Costs
from foldwise.tasks.stats import samples
from foldwise.tasks.stats.metrics import METRICS, Sample, Target, metrics_for
from foldwise.tasks.stats.samples import resamples, sample_of, score_parts

COSTS = Costs(false_positive=1, false_negative=20)
TARGETS = [Target(), Target(2, 0, COSTS), Target(2, 1, COSTS), Target(4)]


def draw(target, seed, n):
    """Truth, prediction and probabilities, coarse enough to have ties."""
    rng = np.random.default_rng(seed)
    if not target.classes:
        return rng.normal(size=n).round(1), rng.normal(size=n), None
    scores = rng.integers(1, 5, size=(n, target.classes))
    truth, prediction = rng.integers(target.classes, size=(2, n))
    return truth, prediction, scores / scores.sum(axis=1, keepdims=True)


def scikit_learn(name, target, y, called, scores):
    scored = np.unique(y) if target.positive is None else [target.positive]
    averaged = {"labels": scored, "average": "macro", "zero_division": 0}

    def one_against_rest(score):
        return np.mean([score(y == label, scores[:, label]) for label in scored])

    def cost():
        _, fp, fn, _ = sk.confusion_matrix(y == scored[0], called == scored[0], labels=[False, True]).ravel()
        return (fp + 20 * fn) / len(y)

    return {
        "accuracy": partial(sk.accuracy_score, y, called),
        "balanced_accuracy": partial(sk.balanced_accuracy_score, y, called),
        "precision": partial(sk.precision_score, y, called, **averaged),
        "recall": partial(sk.recall_score, y, called, **averaged),
        "specificity": lambda: np.mean([sk.recall_score(y != label, called != label) for label in scored]),
        "f1": partial(sk.f1_score, y, called, **averaged),
        "f2": partial(sk.fbeta_score, y, called, beta=2, **averaged),
        "mcc": partial(sk.matthews_corrcoef, y, called),
        "roc_auc": partial(one_against_rest, sk.roc_auc_score),
        "average_precision": partial(one_against_rest, sk.average_precision_score),
        "log_loss": partial(sk.log_loss, y, scores, labels=range(target.classes)),
        "brier": partial(sk.brier_score_loss, y, scores, labels=range(target.classes)),
        "cost": cost,
        "rmse": partial(sk.root_mean_squared_error, y, called),
        "mse": partial(sk.mean_squared_error, y, called),
        "mae": partial(sk.mean_absolute_error, y, called),
        "r2": partial(sk.r2_score, y, called),
    }[name]()


def score(name, target, truth, prediction, scores=None, probabilistic=True):
    arrays = (None if values is None else np.array(values) for values in (truth, prediction, scores))
    return METRICS[name](Sample(target, *arrays, probabilistic, np.ones((1, len(truth)))))[0]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("target", TARGETS)
@given(seed=st.integers(0, 10_000), n=st.integers(2, 30))
def test_weighted_scores_match_scikit_learn_on_copied_rows(target, seed, n):
    truth, prediction, scores = draw(target, seed, n)
    copies = np.random.default_rng(seed).integers(3, size=n) + (np.arange(n) == 0)
    sample = Sample(target, truth, prediction, scores, True, np.array([np.ones(n), copies]))
    at = np.repeat(np.arange(n), copies)
    for name in metrics_for(target):
        ours = METRICS[name](sample)[1]
        if np.isnan(ours):
            assert len(set(truth[at])) == 1 or len(set(prediction[at])) == 1
        else:
            expected = scikit_learn(
                name, target, truth[at], prediction[at], None if scores is None else scores[at]
            )
            assert ours == pytest.approx(expected, abs=1e-9), name


@pytest.mark.parametrize("target", TARGETS)
@given(seed=st.integers(0, 10_000), sizes=st.lists(st.integers(1, 20), min_size=1, max_size=8))
def test_folds_scored_together_equal_folds_scored_alone(target, seed, sizes):
    fold = np.repeat(np.arange(len(sizes)), sizes)
    y, prediction, scores = draw(target, seed, len(fold))
    predicted, names = Predicted(fold, np.arange(len(y)), prediction, scores, True), metrics_for(target)
    alone = [sample_of(predicted, y, target, np.flatnonzero(fold == one)) for one in range(len(sizes))]
    expected = [[METRICS[name](sample)[0] for sample in alone] for name in names]
    np.testing.assert_allclose(score_parts(predicted, fold, y, target, names), expected, atol=1e-9)


def test_more_folds_than_fit_in_one_pass_are_all_scored():
    target = Target(100)
    y, prediction, _ = draw(target, 0, 3 * samples.CELLS // 100**2)
    prediction[::2] = y[::2]
    rows = np.arange(len(y))
    values = score_parts(Predicted(rows, rows, prediction, None, False), rows, y, target, ["accuracy"])
    assert values[0].tolist() == (y == prediction).tolist()


def test_always_negative_has_no_precision_but_a_recall_of_zero():
    names = ["precision", "mcc", "recall", "f1", "accuracy"]
    values = [score(name, Target(2, 1), [0] * 8 + [1] * 2, [0] * 10) for name in names]
    np.testing.assert_allclose(values, [np.nan, np.nan, 0, 0, 0.8])


@pytest.mark.parametrize("positive", [0, 1])
def test_auc_uses_scores_whichever_way_the_labels_sort(positive):
    chance = np.array([0.1, 0.2, 0.3, 0.4])
    scores = np.c_[1 - chance, chance] if positive else np.c_[chance, 1 - chance]
    truth = [1 - positive] * 2 + [positive] * 2
    assert score("roc_auc", Target(2, positive), truth, scores.argmax(axis=1), scores) == 1


def test_decision_values_have_an_auc_but_no_log_loss():
    arguments = Target(2, 1), [0, 1], [0, 1], [[3.0, -3.0], [-1.0, 1.0]], False
    assert score("roc_auc", *arguments) == 1
    assert np.isnan(score("log_loss", *arguments))


def test_r2_of_a_constant_target_is_undefined():
    assert np.isnan(score("r2", Target(), [0.1] * 7, [0.2] * 7))


def test_resamples_draw_whole_units():
    units = np.array([7, 7, 2, 9, 9, 9])
    copies = np.vstack(list(resamples(units, 2000, Target(), np.random.default_rng(0))))
    assert (copies[:, 0] == copies[:, 1]).all()
    assert (copies[:, [0, 2, 3]].sum(axis=1) == 3).all()
    assert (copies == 0).mean() == pytest.approx((2 / 3) ** 3, abs=0.02)


def test_workers_can_import_the_metrics_without_the_frame_libraries():
    code = (
        "import sys, foldwise.tasks.stats.metrics; print({'polars', 'pandera', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

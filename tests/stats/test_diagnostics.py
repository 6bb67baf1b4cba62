import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import foldwise
from foldwise.tasks.stats.decomposition import SquaredLoss, ZeroOneLoss
from foldwise.tasks.stats.ensembles import Members, adaboost_rounds
from foldwise.tasks.stats.readings import read_diagnostics

ONCE = {"split.folds": 2, "split.repeats": 1}


def values(run, model, diagnostic):
    rows = run.diagnostics.filter(model=model, diagnostic=diagnostic).select("quantity", "step", "value")
    return {
        quantity if step is None else (quantity, step): value for quantity, step, value in rows.iter_rows()
    }


def test_decompositions_match_mlxtend(reference):
    for case in reference("bias_variance"):
        y, rounds, expected = np.array(case["input"]["y"]), np.array(case["input"]["pred"]), case["expected"]
        rows, is_squared = np.arange(len(y)), "squared" in case["id"]
        loss = SquaredLoss(len(y), 1) if is_squared else ZeroOneLoss(y, y.max() + 1)
        for predicted in rounds:
            loss.add(rows, (predicted - y)[:, None] if is_squared else predicted)
        names = ["loss", "bias2_plus_noise", "variance"] if is_squared else ["loss", "bias", "gross_variance"]
        total, bias, variance = expected.values()
        bessel = variance / (len(rounds) - 1) * is_squared  # mlxtend divides by the rounds, not one fewer
        assert [loss.terms()[name] for name in names] == pytest.approx(
            [total, bias - bessel, variance + bessel]
        )


def test_the_variance_is_right_with_few_rounds():
    rng, loss = np.random.default_rng(0), SquaredLoss(20_000, 1)
    for _ in range(5):
        left_out = np.flatnonzero(rng.random(20_000) < 0.368)
        loss.add(left_out, rng.normal(1, 2, size=(len(left_out), 1)))
    assert loss.terms() == pytest.approx({"loss": 5, "bias2_plus_noise": 1, "variance": 4}, abs=0.15)


def test_variance_components_match_an_anova(reference):
    (case,) = reference("variance_components")
    sets, members = np.array(case["input"]["pred"]), Members()
    for number, predictions in enumerate(np.repeat(sets, 2, axis=0)):  # each half sees every training set
        members.add(number, np.array([0]), predictions[:, None])
    found = {quantity: value for quantity, step, value in members.rows() if step is None}
    shared = (case["expected"]["ms_between"] - case["expected"]["ms_within"]) / sets.shape[1]
    sigma2 = shared + case["expected"]["ms_within"]
    assert found == pytest.approx({"sigma2": sigma2, "rho": shared / sigma2})


def test_alpha_is_half_of_scikit_learns_weight(reference):
    for case in reference("adaboost"):
        given, errors = case["input"], np.array(case["input"]["errors"])
        rounds = adaboost_rounds(errors, np.array(case["expected"]["weights"]))
        formula = given["learning_rate"] * np.log((1 - errors) / errors * (given["n_classes"] - 1)) / 2
        assert [value for quantity, _, value in rounds if quantity == "alpha"] == pytest.approx(formula)


def test_bias_variance_and_known_noise_add_up_to_the_error(measure):
    """A line through y = x² + noise, on [-1, 1]: bias² is var(x²) = 4/45, and variance about 2·error/n."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 4000)
    run = measure(pl.DataFrame({"x": x, "y": x**2 + rng.normal(0, 0.5, 4000)}), ["linear"], ONCE)
    terms = values(run, "linear", "squared_loss")
    assert terms["bias2_plus_noise"] == pytest.approx(4 / 45 + 0.25, rel=0.05)
    assert terms["variance"] == pytest.approx(2 * (4 / 45 + 0.25) / 4000, rel=0.4)
    assert 4 / 45 + terms["variance"] + 0.25 == pytest.approx(run.row("linear", "mse")["oob"], rel=0.05)


def test_bagging_a_mean_has_the_known_correlation(measure):
    n, rng = 30, np.random.default_rng(0)
    bagged = {"use": "bagging", "base": "baseline"}
    frame = pl.DataFrame({"x": rng.normal(size=n), "y": rng.normal(size=n)})
    terms = values(measure(frame, {"m": bagged}, ONCE | {"bootstrap.rounds": 500}), "m", "ensemble")
    assert terms["rho"] == pytest.approx(n / (2 * n - 1), abs=0.06)
    for members in (1, 10):
        assert terms["observed_variance", members] == pytest.approx(
            terms["predicted_variance", members], rel=0.25
        )


@pytest.fixture(scope="module")
def ensembles(measure, table):
    stump = {"use": "tree", "params": {"max_depth": 1}}
    models = {
        "tree": "tree",
        "bagging": "bagging",
        "stump": stump,
        "adaboost": "adaboost",
        "logistic": "logistic",
    }
    return measure(table(500, noise=0.4), models, ONCE | {"bootstrap.rounds": 20})


def test_bagging_cuts_variance_and_boosting_cuts_bias(ensembles):
    tree, bagging = (values(ensembles, model, "squared_loss") for model in ("tree", "bagging"))
    stump, boosted = (values(ensembles, model, "zero_one_loss") for model in ("stump", "adaboost"))
    assert bagging["variance"] < 0.5 * tree["variance"]
    assert boosted["bias"] < 0.7 * stump["bias"]
    assert boosted["bias"] + boosted["net_variance"] == pytest.approx(boosted["loss"])


def test_a_tree_overfits_and_a_stump_underfits(ensembles):
    labels = {
        r.model: r.label
        for r in read_diagnostics(ensembles.diagnostics, ensembles.report, {})
        if r.topic == "fit"
    }
    assert [labels["tree"], labels["stump"], labels["logistic"]] == ["overfits", "underfits", "neither"]


def test_a_model_that_fits_noisy_training_rows_best_does_not_underfit():
    terms = {"loss": (0.34, 0.39), "net_variance": (0.01, 0.02), "gross_variance": (0.05, 0.15)}
    rows = [
        {"diagnostic": "zero_one_loss", "model": model, "quantity": quantity, "step": None, "value": value}
        for quantity, values in terms.items()
        for model, value in zip(["pruned", "deep"], values, strict=True)
    ]
    report = pl.DataFrame({"model": ["pruned", "deep"], "metric": "accuracy", "apparent": [0.67, 0.72]})
    assert [one.label for one in read_diagnostics(pl.DataFrame(rows), report, {})] == ["neither", "overfits"]


def test_adaboosts_rounds_follow_the_formula(ensembles):
    rounds = values(ensembles, "adaboost", "boosting")
    errors = np.array([rounds["error", step] for step in range(1, 51)])
    assert [rounds["alpha", step] for step in range(1, 51)] == pytest.approx(
        np.log((1 - errors) / errors) / 2
    )
    assert errors[0] == pytest.approx(1 - ensembles.row("stump", "accuracy")["apparent"])
    last_test_loss = (
        1 - ensembles.scores.filter(model="adaboost", scheme="bootstrap", metric="accuracy")["value"][:5]
    )
    assert rounds["test_loss", 50] == pytest.approx(last_test_loss.mean())


def test_text_labels_decompose_as_numbers_do(measure, table):
    numbered = table().with_columns(y=(pl.col("y") == "yes").cast(int))
    one, other = (measure(frame, ["tree"], ONCE).diagnostics for frame in (table(), numbered))
    assert one.height
    assert_frame_equal(one, other)


def test_an_exact_line_has_no_bias_and_no_variance(measure):
    frame = pl.DataFrame({"x": np.arange(50.0), "y": np.arange(50) / 25})
    run = measure(frame, ["linear"], ONCE | {"data.keep": ["x"]})
    assert list(values(run, "linear", "squared_loss").values()) == pytest.approx([0, 0, 0], abs=1e-20)


def test_a_model_is_behind_one_whose_threshold_was_moved(warm):
    x = np.random.default_rng(0).normal(size=(300, 2))
    crossed = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x[:, 0] * x[:, 1] > 0})
    models = {"logistic": "logistic", "knn": {"threshold": 0.4}}
    quick = {"split.repeats": 1, "bootstrap.rounds": 10}
    run = foldwise.evaluate(crossed, target="y", models=models, settings=quick, tracked=False)
    (reading,) = (one for one in run.info.readings if one.model == "logistic")
    assert "errs more than knn" in reading.text

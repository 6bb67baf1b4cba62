import subprocess
import sys

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from foldwise import FoldwiseError
from foldwise.tasks.render.files import main_plot_png, render_run
from foldwise.tasks.render.plots.catalogue import PLOTS


def held_out(run, model):
    rows = run.predictions.filter(pl.col("model") == model)
    return rows["truth"].to_numpy(), np.array(rows["class_scores"].to_list())


def curve(run, name, model):
    return run.plot_data(name).filter(pl.col("model") == model)


@pytest.mark.parametrize("model", ["logistic", "tree"])
def test_the_area_under_the_roc_curve_is_scikit_learns(binary, model):
    (truth, scores), points = held_out(binary, model), curve(binary, "roc", model)
    area = np.trapezoid(points["recall"], points["false_positive_rate"])
    assert area == pytest.approx(metrics.roc_auc_score(truth == "bad", scores[:, 0]), abs=0.003)


def test_the_multiclass_roc_curve_has_the_macro_area(hostile):
    (truth, scores), points = held_out(hostile, "$x^2$"), curve(hostile, "roc", "$x^2$")
    area = np.trapezoid(points["recall"], points["false_positive_rate"])
    assert area == pytest.approx(metrics.roc_auc_score(truth, scores, multi_class="ovr"), abs=0.003)


@pytest.mark.parametrize("model", ["logistic", "tree"])
def test_the_precision_recall_curve_averages_to_average_precision(binary, model):
    truth, scores = held_out(binary, model)
    expected = metrics.average_precision_score(truth == "bad", scores[:, 0])
    assert curve(binary, "precision_recall", model)["precision"].mean() == pytest.approx(expected, abs=0.01)


def test_each_threshold_scores_as_in_scikit_learn(binary):
    points = binary.plot_data("threshold")
    truth, scores = held_out(binary, points["model"][0])
    for _, cut, *shown in points[30:70:13].iter_rows():
        expected = metrics.precision_recall_fscore_support(
            truth == "bad", scores[:, 0] >= cut, average="binary"
        )
        assert shown == pytest.approx(expected[:3])


def test_calibration_points_are_scikit_learns(binary):
    truth, scores = held_out(binary, "logistic")
    expected = np.column_stack(calibration_curve(truth == "bad", scores[:, 0], n_bins=10))
    points = curve(binary, "calibration", "logistic").select("observed", "predicted").to_numpy()
    assert len(points) >= 5
    assert all(np.isclose(expected, point).all(axis=1).any() for point in points)


def test_residual_bins_average_to_the_mean_residual_and_hide_single_rows(regression):
    bins, rows = regression.plot_data("residuals"), regression.predictions.filter(pl.col("model") == "linear")
    expected = (rows["truth"] - rows["prediction"]).mean()
    assert np.average(bins["mean"], weights=bins["rows"]) == pytest.approx(expected)
    assert bins["rows"].min() >= 5


def test_a_difference_is_the_model_minus_the_leader(regression):
    rmse = dict(regression.report.filter(pl.col("metric") == "rmse").select("model", "estimate").rows())
    tree = curve(regression, "differences", "tree").row(0, named=True)
    assert tree["difference"] == pytest.approx(rmse["tree"] - rmse["linear"])
    assert tree["ci_low"] < tree["difference"] < tree["ci_high"]


def test_error_rates_and_log_losses_do_not_share_a_plot(binary):
    assert set(binary.plot_data("adaboost")["model"]) == {"adaboost"}
    assert set(binary.plot_data("boosting")["model"]) == {"gradient_boosting"}


def test_every_plot_is_offered_by_some_run_and_shows_in_a_notebook(binary, regression):
    owners = {name: run for run in (regression, binary) for name in run.plots}
    assert set(owners) == set(PLOTS)
    for name, run in owners.items():
        assert run.plot(name)._repr_png_().startswith(b"\x89PNG"), name


def test_a_plot_that_does_not_apply_names_those_that_do(regression):
    with pytest.raises(FoldwiseError, match=r'no plot "roc".*residuals'):
        regression.plot("roc")
    with pytest.raises(FoldwiseError, match='Did you mean "scores"'):
        regression.plot_data("score")


def test_the_users_matplotlib_settings_neither_change_the_files_nor_are_changed(regression):
    usual = render_run(regression), main_plot_png(regression)
    with mpl.rc_context({"text.usetex": True, "axes.facecolor": "black", "savefig.bbox": "tight"}):
        theirs = mpl.rcParams.copy()
        assert (render_run(regression), main_plot_png(regression)) == usual
        assert dict.items(mpl.rcParams) == dict.items(theirs)


def test_the_entry_points_do_not_import_matplotlib():
    modules = ", ".join(
        f"foldwise.tasks.render.{name}" for name in ("evaluation", "files", "terminal", "markdown")
    )
    code = f"import sys, {modules}; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_failed_run_breaks_a_models_line_in_the_history(evaluate, labelled, tmp_path):
    for neighbours in (3, 5000, 3):
        models = {"tree": "tree", "knn": {"params": {"n_neighbors": neighbours}}}
        run = evaluate(labelled(["no", "yes"]), models, {"bootstrap.rounds": 0}, out=tmp_path)
    gaps = [np.isnan(line.get_ydata()).tolist() for line in run.plot("history_roc_auc").axes[0].lines]
    assert sorted(gaps) == [[False, False, False], [False, True, False]]

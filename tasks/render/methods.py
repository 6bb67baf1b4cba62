"""The methods paragraph, written to be pasted into a paper."""

from foldwise.schemas.result import Batch, Run
from foldwise.tasks.render import facts
from foldwise.tasks.stats.words import listed, plural

# A short name for a table, and the words for a paper.
TESTS = {
    "calibrated_t": (
        "calibrated t",
        "a paired t-test with the variance correction of Nadeau and Bengio (2003), taken as for a single "
        "repeat and raised by 15%, a margin set by simulation (foldwise's calibrated t-test)",
    ),
    "guarded_t": (
        "guarded t",
        "a paired t-test with the variance correction of Nadeau and Bengio (2003), taken as for a single "
        "repeat so that repeating the splits does not narrow it (foldwise's guarded t-test)",
    ),
    "corrected_t": ("corrected t", "the corrected resampled t-test of Nadeau and Bengio (2003)"),
    "paired_t": ("paired t", "the paired t-test, which does not allow for overlapping training sets"),
    "five_by_two_t": ("5×2 t", "the 5×2 cross-validated t-test of Dietterich (1998)"),
    "five_by_two_f": ("5×2 F", "the combined 5×2 cross-validated F-test of Alpaydin (1999)"),
    "mcnemar": ("McNemar", "McNemar's exact test on the held-out rows"),
    "delong": ("DeLong", "DeLong's test on the held-out rows"),
    "row_bootstrap": (
        "row bootstrap",
        "a paired bootstrap of the held-out rows, in which groups and periods of time stay whole",
    ),
    "wilcoxon": ("Wilcoxon", "the Wilcoxon signed-rank test"),
}


def run_methods(run: Run) -> str:
    sentences = [
        _subject(run),
        _splits(run),
        _learning(run),
        _comparison(run),
        _bootstrap(run),
        _software(run),
    ]
    return " ".join(filter(None, sentences))


def batch_methods(batch: Batch) -> str:
    done = sum(table.error is None for table in batch.info.tables)
    sentences = [
        f"We evaluated {plural(batch.report['model'].n_unique(), 'model')} on {plural(done, 'data set')}; "
        "each data set's own report describes its splits."
    ]
    if batch.ranks.height:
        sentences.append(
            "Following Demšar (2006), the models were ranked within each data set, with ties averaged, "
            "and the mean ranks were compared with Friedman's test. Pairs were compared with the Wilcoxon "
            f"signed-rank test under Holm's correction, at α = {batch.spec.compare.alpha:g}. The critical "
            "difference is Nemenyi's."
        )
    return " ".join([*sentences, _software(batch)])


def _subject(run: Run) -> str:
    info, models = run.info, facts.finished(run)
    question = f"predicting {info.target} (regression)"
    if info.positive is not None:
        positives = plural(info.classes[info.positive], "row")
        question = f'predicting {info.target} (positive class "{info.positive}", {positives})'
    elif info.classes:
        question = f"predicting {info.target} ({len(info.classes)} classes)"
    failed = f" {listed(list(run.failures))} could not be fitted." if run.failures else ""
    return (
        f"We evaluated {plural(len(models), 'model')} ({listed(models)}) for {question} from "
        f"{plural(info.features, 'feature')} on {plural(info.rows, 'row')}.{failed}"
    )


def _splits(run: Run) -> str:
    design, kind = run.info.design, "stratified " * run.info.design.stratified
    repeated = f", repeated {design.repeats} times" * (design.repeats > 1)
    held = f"a {kind}holdout of {design.test_share:.0%} of the rows{repeated}"
    scheme = {
        "holdout": held + ", the latest in time" * design.in_time_order,
        "loocv": f"leave-one-{'group-' * design.grouped}out cross-validation",
        "five_by_two": f"{kind}5×2 cross-validation",
        "time": f"{design.folds} successive periods, each predicted from the rows before it"
        if design.folds > 1
        else "the latest period, predicted from the rows before it",
    }.get(design.method, f"{kind}{design.folds}-fold cross-validation{repeated}")
    group = run.spec.data.group if run.spec.data else None
    together = f"Rows with the same {group}" if group else "Identical rows"
    grouped = f" {together} stayed on one side of every split." * design.grouped
    time = run.spec.data.time if run.spec.data else None
    ordered = f" The rows were ordered by {time}." if time else ""
    return f"All models were scored on the same splits: {scheme} (seed {run.spec.seed}).{grouped}{ordered}"


def _learning(run: Run) -> str:
    tuned = run.tuning["model"].unique(maintain_order=True).to_list()
    searched = f", and so were the tuned settings of {listed(tuned)}" if tuned else ""
    frozen = [name for name, model in run.spec.models.items() if model.trained_elsewhere]
    but = f" The frozen parts of {listed(frozen)} were fitted beforehand, on other rows." if frozen else ""
    return f"Preprocessing was learned within each training set{searched}.{but}"


def _comparison(run: Run) -> str:
    how = "averaged over the splits" if run.info.design.splits > 1 else "on the held-out rows"
    best = facts.metric_rows(run)[facts.leader(run)]
    if run.info.design.method == "loocv" or (best["note"] and best["estimate"] == best["pooled"]):
        how = "pooled over the held-out predictions"
    ranked = f"Models were ranked by {facts.metric_label(run)}, {how}."
    if run.info.conclusion.test is None:
        return f"{ranked} No significance test was made."
    return (
        f"{ranked} Pairs of models were compared with {TESTS[run.info.conclusion.test][1]}, two-sided at "
        f"α = {run.spec.compare.alpha:g}, with Holm's correction over all pairs."
    )


def _bootstrap(run: Run) -> str:
    rounds = run.info.design.rounds
    return bool(rounds) * (
        f"The out-of-bag, .632 and .632+ estimates (Efron and Tibshirani 1997), and the decomposition "
        f"into bias and variance, come from {plural(rounds, 'bootstrap round')}."
    )


def _software(result: Run | Batch) -> str:
    versions = [f"{name} {version}" for name, version in result.info.versions.items()]
    return f"The installed versions were {listed(versions)}."

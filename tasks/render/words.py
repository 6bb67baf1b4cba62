"""The sentences that the renderers compose. The verdict and the readings come ready-made."""

import numpy as np
import polars as pl

from foldwise.schemas.result import Batch, Run
from foldwise.schemas.spec import BASELINE
from foldwise.tasks.render import facts
from foldwise.tasks.render.text import capital, count, per_hundred, setting
from foldwise.tasks.stats.metrics import METRICS
from foldwise.tasks.stats.words import listed, plural


def headline(run: Run) -> list[str]:
    """The table's size, the question and the design."""
    info = run.info
    question = f"predicting {info.target}"
    if info.positive is not None:
        share = per_hundred(info.classes[info.positive] / sum(info.classes.values()))
        question = f'detecting {info.target} = "{info.positive}" ({share}%)'
    elif info.classes:
        question += f" ({len(info.classes)} classes)"
    return [f"{plural(info.rows, 'row')}, {plural(info.features, 'feature')}", question, str(info.design)]


def batch_headline(batch: Batch) -> list[str]:
    tables = batch.info.tables
    failed = sum(table.error is not None for table in tables)
    size = plural(len(tables), "table") + f" ({failed} failed)" * bool(failed)
    return [size, plural(batch.report["model"].n_unique(), "model")]


def in_practice(run: Run, model: str) -> str:
    """What a model's mistakes amount to, for someone who knows no metric."""
    if not run.info.classes:
        return _typical_miss(run, model)
    return _caught_and_flagged(run, model) if run.info.positive is not None else _confused_classes(run, model)


def _typical_miss(run: Run, model: str) -> str:
    show = facts.digits(run.report, "mae")
    misses = {name: row["estimate"] for name, row in facts.metric_rows(run, "mae").items()}
    words = f"On average, {model} misses {run.info.target} by {show(misses[model])}."
    if model == BASELINE or misses.get(BASELINE) is None:
        return words
    return f"{words} The baseline, which ignores the features, misses by {show(misses[BASELINE])}."


def _caught_and_flagged(run: Run, model: str) -> str:
    label = run.info.positive
    matrix, at = facts.confusion_matrix(run, model), list(run.info.classes).index(str(label))
    caught, actual, flagged = matrix[at, at], matrix[at].sum(), matrix[:, at].sum()
    recall = f'No test row is "{label}".'
    if actual:
        recall = f'Of 100 "{label}" rows, {model} catches {per_hundred(caught / actual)}.'
    if not flagged:
        return f'{recall} It never predicts "{label}".'
    shown = [facts.metric_rows(run, metric)[model] for metric in ("precision", "recall")]
    differs = any(abs((row["estimate"] or 0) - (row["pooled"] or 0)) >= 0.01 for row in shown)
    pooled = " This pools the splits, whereas the table averages their scores." * differs
    return f'{recall} Of 100 that it flags, {per_hundred(caught / flagged)} are "{label}".{pooled}'


def _confused_classes(run: Run, model: str) -> str:
    matrix, labels = facts.confusion_matrix(run, model), list(run.info.classes)
    words = f"Of 100 rows, {model} labels {per_hundred(matrix.trace() / matrix.sum())} right"
    words += f"; always naming the largest class gets {per_hundred(matrix.sum(axis=1).max() / matrix.sum())}."
    mistakes = matrix - np.diag(matrix.diagonal())
    if not mistakes.any():
        return words
    truth, said = divmod(int(mistakes.argmax()), len(labels))
    return (
        f'{words} Its commonest mistake is to take "{labels[truth]}" for "{labels[said]}" '
        f"({count(matrix[truth, said])} of {count(matrix[truth].sum())} such rows)."
    )


def remarks(run: Run) -> list[str]:
    """What the comparison adds to the verdict, and its rulings on the best few challengers of a reference."""
    conclusion = run.info.conclusion
    # Without their "Switch to" or "Keep", which would read as rival recommendations.
    others = [one for one in conclusion.decisions[:3] if one.text not in (conclusion.recommendation or "")]
    others = [one for one in others if one.text.partition(": ")[2].partition(")")[0] not in run.verdict]
    rulings = [f"Against the reference: {one.text.partition(': ')[2]}" for one in others if one.p_adjusted]
    return [*conclusion.notes, *rulings, *_thresholds(run)]


def _thresholds(run: Run) -> list[str]:
    """The value to deploy: that of the fit on all rows if there was one, else the splits' median."""
    sentences = []
    for tuned in run.tuning.filter(facts.is_tuned_threshold(run)).partition_by("model")[:3]:
        on_all_rows = tuned.filter(scheme="apparent")
        value = np.median((on_all_rows if on_all_rows.height else tuned)["value"].cast(pl.Float64).to_numpy())
        of_splits = "the median over the splits" if tuned.height > 1 else "on the training rows"
        source = "on all rows" if on_all_rows.height else of_splits
        sentences.append(f"The tuned threshold of {tuned['model'][0]} is {setting(value)} ({source}).")
    if sentences and (ranking := METRICS[run.info.metrics[0]]).needs != "counts":
        sentences.append(
            f"No threshold changes {ranking.label}. To judge one, rank by the metric that it is tuned for."
        )
    return sentences


def table_notes(run: Run, metrics: list[str]) -> list[str]:
    """Why a cell of these metrics is empty or unusual. Models with the same note share a line."""
    places: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for metric in metrics:
        models: dict[str, list[str]] = {}
        for model, row in facts.metric_rows(run, metric).items():
            if row["note"] and row["verdict"] != "failed":
                models.setdefault(row["note"], []).append(model)
        for note, names in models.items():
            places.setdefault((note, tuple(names)), []).append(facts.metric_label(run, metric))
    everyone = tuple(facts.finished(run))
    notes = []
    for (note, owners), labels in places.items():
        whose = "every model" if owners == everyone else listed(owners)
        notes.append(f"{capital(listed(labels))} of {whose}. {note}")
    if averaged := [METRICS[metric].label for metric in metrics if facts.is_macro(run, metric)]:
        notes.insert(0, f"{capital(listed(averaged))}: macro averages, in which each class counts equally.")
    return notes


def gates(run: Run) -> list[str]:
    return [f"Gate {'passed' if gate.passed else 'failed'}: {gate.text}" for gate in run.info.gates]


def model_warnings(run: Run) -> list[str]:
    return run.findings.filter(code="model_warning")["message"].to_list()


def failures(result: Run | Batch) -> list[str]:
    return [f"{name} failed: {error}" for name, error in result.failures.items()]


def batch_findings(batch: Batch) -> list[str]:
    return [f"{table.name}: {text}" for table in batch.info.tables for text in table.serious_findings]

"""The tables that only the page shows. An empty list means that the run has nothing for that table."""

import numpy as np
import polars as pl

from foldwise.schemas.result import Batch, Run
from foldwise.tasks.render import facts, tables
from foldwise.tasks.render.methods import TESTS
from foldwise.tasks.render.plots import views
from foldwise.tasks.render.tables import Column, Table, score_column, words_column
from foldwise.tasks.render.text import MISSING, Digits, p_value, setting
from foldwise.tasks.stats.metrics import METRICS
from foldwise.tasks.stats.words import listed, percent

MOST_ROWS = 200  # of a table that grows with the data


def tests(run: Run) -> Table:
    """Each model against the leader, by every test that was made."""
    found = facts.against_leader(run)
    deciding = found.filter("decides")
    if deciding.is_empty():
        return []
    models, show = deciding["model"].to_list(), facts.digits(run.report, run.info.metrics[0])
    if any(0 < abs(gap) < 10**-show.decimals for gap in deciding["difference"].drop_nulls()):
        show = Digits(show.decimals + 1)
    gaps = [
        show.interval(gap, low, high, "+")
        for gap, low, high in deciding.select("difference", "ci_low", "ci_high").rows()
    ]
    p_values = {(model, test): p for model, test, p in found.select("model", "test", "p_value").rows()}
    table = [
        words_column("model", models),
        Column("difference (95% interval)", gaps),
        Column("adjusted p", list(map(p_value, deciding["p_adjusted"]))),
    ]
    for test in dict.fromkeys([*deciding["test"], *found["test"]]):
        table.append(
            Column(f"p, {TESTS[test][0]}", [p_value(p_values.get((model, test))) for model in models])
        )
    if deciding["p_equivalent"].is_not_null().any():
        chances = [MISSING if p is None else percent(p) for p in deciding["p_equivalent"]]
        table.append(Column("chance that it is negligible", chances))
    return table


def scores(run: Run, metric: str) -> Table:
    """One metric by every estimate."""
    rows, show = facts.metric_rows(run, metric), facts.digits(run.report, metric)
    main = [show.interval(row["estimate"], row["ci_low"], row["ci_high"]) for row in rows.values()]
    fields = {
        "oob": "out-of-bag",
        "boot632": ".632",
        "boot632plus": ".632+",
        "apparent": "training rows",
    }
    others = [score_column(run, metric, field, header) for field, header in fields.items()]
    return [
        words_column("model", list(rows)),
        Column(facts.main_estimate(run), main),
        *others * bool(run.info.design.rounds),
    ]


def flattered(run: Run) -> str:
    """Where .632 beats the main estimate by over a quarter of its interval, about one standard error."""
    metric = run.info.metrics[0]
    sign, show, cases = METRICS[metric].sign, facts.digits(run.report, metric), []
    for model, row in facts.metric_rows(run).items():
        if None not in (row["boot632"], row["ci_low"], row["ci_high"]):
            gain, margin = sign * (row["boot632"] - row["estimate"]), (row["ci_high"] - row["ci_low"]) / 4
            if gain > max(margin, 10**-show.decimals) and sign * (row["apparent"] - row["oob"]) > margin:
                cases.append(f"{model} ({show(row['boot632'])} against {show(row['estimate'])})")
    if not cases:
        return f"Compared with {facts.main_estimate(run)}, .632 does not clearly flatter any model here."
    return f"Compared with {facts.main_estimate(run)}, .632 flatters {listed(cases)}."


def bias_and_variance(run: Run) -> Table:
    parts = [
        (views.squared_loss(run), ["squared loss", "bias² + noise", "variance"]),
        (views.zero_one_loss(run), ["wrong labels", "bias", "net variance"]),
    ]
    parts = [(frame, headers) for frame, headers in parts if frame.height]
    models = [model for model in facts.finished(run) if any(model in frame["model"] for frame, _ in parts)]
    table = [words_column("model", models)]
    for frame, headers in parts:
        show = Digits.for_amounts(frame["loss"])
        for header, values in zip(headers, frame.drop("model"), strict=True):
            of_model = dict(zip(frame["model"], values, strict=True))
            table.append(Column(header, [show(of_model.get(model)) for model in models]))
    return table if models else []


def members(run: Run) -> Table:
    frame = views.members(run)
    if frame.is_empty():
        return []
    return [
        words_column("model", frame["model"].to_list()),
        Column("variance of one member, σ²", list(map(Digits.for_amounts(frame["sigma2"]), frame["sigma2"]))),
        Column("correlation of members, ρ", list(map(Digits(2), frame["rho"]))),
    ]


def tuning(run: Run) -> Table:
    cells = run.tuning.select("value", is_cut=facts.is_tuned_threshold(run)).rows()
    shown = [setting(float(value)) if is_cut else value for value, is_cut in cells]
    tuned = run.tuning.with_columns(exact="value", value=pl.Series(shown, dtype=pl.String))
    chosen = facts.in_rank_order(run, tuned.filter(scheme="cv"))
    searches = chosen.partition_by("model", "parameter") if chosen.height else []
    keys = [(search["model"][0], search["parameter"][0]) for search in searches]
    final = {
        (row["model"], row["parameter"]): row["value"] for row in tuned.filter(scheme="apparent").to_dicts()
    }
    table = [
        words_column("model", [model for model, _ in keys]),
        words_column("setting", [parameter for _, parameter in keys]),
        words_column(
            "chosen in the training sets",
            [_how_often(search["value"], search["exact"]) for search in searches],
        ),
    ]
    if final:
        table.append(words_column("chosen on all rows", [final.get(key, "") for key in keys]))
    return table if searches else []


def _how_often(values: pl.Series, exact: pl.Series) -> str:
    tally = values.value_counts().sort("count", "value", descending=[True, False])
    numbers = exact.cast(pl.Float64, strict=False)
    if tally.height > min(6, len(values) - 1) > 1 and not numbers.has_nulls():
        return "from {} to {}, median {}".format(*map(setting, np.quantile(numbers.to_numpy(), [0, 1, 0.5])))
    return "; ".join(f"{value} ({times} of {len(values)} splits)" for value, times in tally.rows())


def choices(run: Run) -> Table:
    made = run.info.choices
    table = [
        words_column("spec key", [choice.key for choice in made]),
        words_column("value", [choice.value for choice in made]),
        words_column("why", [choice.reason for choice in made]),
    ]
    return table if made else []


def columns(run: Run) -> Table:
    """The features come last, because a very wide table loses its tail."""
    frame = run.columns.drop("dataset").sort(pl.col("role") == "feature", maintain_order=True)
    return tables.frame_table(frame.head(MOST_ROWS))


def history(run: Run) -> Table:
    metric, runs, models = run.info.metrics[0], facts.run_ids(run)[-4:], list(facts.metric_rows(run))
    show, rows = facts.digits(run.report, metric), run.history.filter(pl.col("metric") == metric)
    cells = {
        (row["run_id"], row["model"]): show.interval(row["estimate"], row["ci_low"], row["ci_high"])
        for row in rows.iter_rows(named=True)
    }
    past = [
        Column(run_id, [cells.get((run_id, model), MISSING) for model in models]) for run_id in reversed(runs)
    ]
    return [words_column("model", models), *past] if len(runs) > 1 else []


def scores_by_table(batch: Batch) -> Table:
    """Each table's scores on its own ranking metric."""
    done = [table for table in batch.info.tables if table.metric]
    best_first = [
        model
        for metric in tables.ranked_metrics(batch)
        for model in tables.mean_ranks(batch, metric)["model"]
    ]
    cells: dict[str, list[str]] = {model: [] for model in [*best_first, *batch.report["model"]]}
    for table in done:
        rows = batch.report.filter(pl.col("dataset") == table.name, pl.col("metric") == table.metric)
        show = facts.digits(rows, str(table.metric))
        scores = {model: show(estimate) for model, estimate in rows.select("model", "estimate").rows()}
        for model, column in cells.items():
            column.append("failed" if model in table.failures else scores.get(model, "skipped"))
    return [
        words_column("table", [table.name for table in done]),
        words_column("metric", [METRICS[str(table.metric)].label for table in done]),
        *(Column(model, column) for model, column in cells.items()),
    ]


def pairs_across_tables(batch: Batch, metric: str) -> Table:
    found = batch.comparisons.filter(pl.col("dataset") == "*", pl.col("metric") == metric)
    found = found.sort("p_value", nulls_last=True, maintain_order=True)
    table = [
        words_column("model", found["model_a"].to_list()),
        words_column("against", found["model_b"].to_list()),
        Column("p", list(map(p_value, found["p_value"]))),
        Column("adjusted p", list(map(p_value, found["p_adjusted"]))),
    ]
    return table if found.height else []

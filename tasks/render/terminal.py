"""Results on standard output. A table too wide for the terminal is split, never cut."""

import os
from collections.abc import Iterable

import polars as pl
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from foldwise.schemas.result import Batch, Run
from foldwise.tasks.render import facts, tables, words
from foldwise.tasks.render.tables import Column, Table
from foldwise.tasks.render.text import plain

GAP = 2
WRAP_AT = 30  # a column of longer text may wrap, down to this width
UNLIMITED = 10_000
VERDICT_STYLES = {"winner": "bold green", "beaten": "dim", "failed": "red"}


def print_run(run: Run) -> None:
    console, conclusion = _console(), run.info.conclusion
    _headline(console, run.info.name, words.headline(run))
    _say(console, [run.verdict], "bold")
    _say(console, [*filter(None, [conclusion.recommendation]), *words.remarks(run)])
    _say(console, [f"Warning: {message}" for message in facts.findings(run, "serious")], "yellow")
    console.print()
    whole = tables.report_table(run)
    if len(_parts(whole, console.width)) == 1:
        _table(console, whole)
    else:
        _table(console, tables.ranking_table(run))
        _table(console, [whole[0], *tables.other_scores(run)])
    _say(console, words.table_notes(run, run.info.metrics), "dim")
    _say(console, [words.in_practice(run, facts.leader(run))])
    _say(console, words.model_warnings(run), "yellow")
    _say(console, words.failures(run), "red")
    for gate, sentence in zip(run.info.gates, words.gates(run), strict=True):
        _say(console, [sentence], "green" if gate.passed else "red")
    _say(console, run.info.changes)
    _report_path(console, run)


def print_batch(batch: Batch) -> None:
    console = _console()
    _headline(console, batch.info.name, words.batch_headline(batch))
    _say(console, [batch.verdict], "bold")
    _say(console, [f"Warning: {message}" for message in words.batch_findings(batch)], "yellow")
    console.print()
    for metric in tables.ranked_metrics(batch):
        _table(console, tables.ranks_table(batch, metric))
    _table(console, tables.datasets_table(batch))
    _say(console, [*words.failures(batch), *(f"Gate failed: {gate}" for gate in batch.failed_gates)], "red")
    _report_path(console, batch)


def print_frame(frame: pl.DataFrame) -> None:
    _table(_console(), tables.frame_table(frame))


def _console() -> Console:
    console = Console(force_jupyter=False, markup=False, emoji=False, highlight=False)
    if not console.is_terminal and "COLUMNS" not in os.environ:
        console.width = UNLIMITED  # in a pipe, each sentence and each row stays on one line
    return console


def _text(content: str, style: str = "") -> Text:
    return Text(plain(content), style)


def _say(console: Console, sentences: Iterable[str], style: str = "") -> None:
    for sentence in sentences:
        console.print(_text(sentence, style), overflow="fold")


def _headline(console: Console, name: str, parts: list[str]) -> None:
    line = _text(name, "bold")
    for part in (_text(part, "not bold") for part in parts):
        if line.cell_len + 3 + part.cell_len > console.width:
            console.print(line, overflow="fold")
            line = part
        else:
            line = Text.assemble(line, "   ", part)
    console.print(line, overflow="fold", end="\n\n")


def _report_path(console: Console, result: Run | Batch) -> None:
    console.print(_text(f"Report: {result.run_dir / 'report.html'}"), soft_wrap=True)


def _least_width(column: Column) -> int:
    widest = max(cell_len(plain(text)) for text in (column.header, *column.cells))
    return widest if column.numeric else min(widest, WRAP_AT)


def _parts(table: Table, width: int) -> list[Table]:
    """Tables that fit the width, each starting with the first column."""
    parts = [table[:2]]
    for column in table[2:]:
        if sum(_least_width(other) + GAP for other in parts[-1]) + _least_width(column) > width:
            parts.append(table[:1])
        parts[-1].append(column)
    return parts


def _table(console: Console, table: Table) -> None:
    for part in _parts(table, console.width):
        grid = Grid(box=None, padding=(0, GAP, 0, 0), pad_edge=False)
        fits = sum(_least_width(column) + GAP for column in part) - GAP <= console.width
        for column in part:
            grid.add_column(
                _text(column.header),
                justify="right" if column.numeric else "left",
                overflow="fold",
                no_wrap=fits and (column.numeric or _least_width(column) < WRAP_AT),
            )
        styles = [VERDICT_STYLES if column.header == "verdict" else {} for column in part]
        for row in tables.rows_of(part):
            grid.add_row(*(_text(cell, of.get(cell, "")) for cell, of in zip(row, styles, strict=True)))
        for segments in console.render_lines(grid, pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            console.print(line)
        console.print()

"""The short form of a report."""

import re
from collections.abc import Iterable

from foldwise.schemas.result import Batch, Run
from foldwise.tasks.render import facts, tables, words
from foldwise.tasks.render.tables import Table
from foldwise.tasks.render.text import plain

# An underscore inside a word and a lone bracket are no markup, and they are common enough to leave alone.
_MARKUP = re.compile(r"[\\`*|$~#&]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:\[]|^[-+](?!\d)|:(?=//)")
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)](?: |$))")


def run_markdown(run: Run) -> str:
    conclusion = run.info.conclusion
    return _document(
        run,
        words.headline(run),
        _escape(conclusion.recommendation or ""),
        _bullets(words.remarks(run)),
        _section("Serious findings about the data", facts.findings(run, "serious")),
        _section("Gates", words.gates(run)),
        "## Scores",
        _table(tables.report_table(run)),
        _bullets(words.table_notes(run, run.info.metrics)),
        _escape(words.in_practice(run, facts.leader(run))),
        _section("Failures", words.failures(run)),
        _section("Warnings from the models", words.model_warnings(run)),
        _section("Since the last run", run.info.changes),
    )


def batch_markdown(batch: Batch) -> str:
    return _document(
        batch,
        words.batch_headline(batch),
        _section("Serious findings about the data", words.batch_findings(batch)),
        *(_table(tables.ranks_table(batch, metric)) for metric in tables.ranked_metrics(batch)),
        "## Tables",
        _table(tables.datasets_table(batch)),
        _section("Failures", words.failures(batch)),
        _section("Failed gates", batch.failed_gates),
    )


def _document(result: Run | Batch, headline: list[str], *blocks: str) -> str:
    top = [f"# {_escape(result.info.name)}", _escape(" · ".join(headline)), f"**{_escape(result.verdict)}**"]
    return "\n\n".join(filter(None, [*top, *blocks])) + "\n"


def _escape(text: str) -> str:
    escaped = _LIST_NUMBER.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", plain(text).strip()))
    return escaped.replace("<", "&lt;").replace(">", "&gt;")


def _bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {_escape(sentence)}" for sentence in sentences)


def _section(title: str, sentences: list[str]) -> str:
    return f"## {title}\n\n{_bullets(sentences)}" if sentences else ""


def _table(table: Table) -> str:
    lines = [
        [_escape(column.header) for column in table],
        ["---:" if column.numeric else "---" for column in table],
        *([_escape(cell) for cell in row] for row in tables.rows_of(table)),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

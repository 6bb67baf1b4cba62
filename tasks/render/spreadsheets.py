"""report.csv and report.xlsx. Users' text is never a formula in either."""

from io import BytesIO
from typing import Any

import polars as pl
import xlsxwriter

from foldwise.schemas.result import Batch, Run
from foldwise.tasks.render import facts, tables, words
from foldwise.tasks.render.text import plain

SUMMARY_WIDTH = 110  # characters


def report_csv(report: pl.DataFrame) -> bytes:
    """Text that starts like a formula gains an apostrophe, or else a spreadsheet would run it."""
    return (
        report.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1"))
        .write_csv()
        .encode()
    )


def run_workbook(run: Run) -> bytes:
    conclusion, ranked = run.info.conclusion, facts.metric_rows(run)
    sentences = [
        *filter(None, [conclusion.recommendation]),
        *words.remarks(run),
        *facts.findings(run, "serious"),
        words.in_practice(run, facts.leader(run)),
        *words.table_notes(run, run.info.metrics),
        *words.failures(run),
        *words.model_warnings(run),
        *words.gates(run),
        *run.info.changes,
    ]
    scores = {metric: facts.metric_rows(run, metric) for metric in run.info.metrics}
    first, *others = (
        pl.Series(facts.metric_label(run, metric), [rows[model]["estimate"] for model in ranked], pl.Float64)
        for metric, rows in scores.items()
    )
    overview = run.report.filter(pl.col("metric") == run.info.metrics[0]).select(
        "model",
        first,
        pl.col("ci_low").alias("95% interval from"),
        pl.col("ci_high").alias("to"),
        pl.col("boot632plus").alias(".632+"),
        *others,
        "verdict",
    )
    sheets: dict[str, pl.DataFrame] = {
        "Report": run.report,
        "Comparisons": run.comparisons,
        "Confusion": run.confusion,
        "Findings": run.findings,
    }
    return _workbook(run, words.headline(run), overview, sentences, sheets)


def batch_workbook(batch: Batch) -> bytes:
    ranks = [tables.mean_ranks(batch, metric) for metric in tables.ranked_metrics(batch)]
    overview = pl.concat(ranks or [batch.ranks]).select("model", "metric", "mean_rank")
    fields = {
        "name": pl.String,
        "rows": pl.Int64,
        "metric": pl.String,
        "verdict": pl.String,
        "error": pl.String,
    }
    sheets = {
        "Tables": pl.DataFrame([table.model_dump() for table in batch.info.tables], schema=fields),
        "Report": batch.report,
        "Ranks": batch.ranks,
        "Comparisons": batch.comparisons,
    }
    sentences = [*words.failures(batch), *(f"Gate failed: {gate}" for gate in batch.failed_gates)]
    return _workbook(
        batch, words.batch_headline(batch), overview, words.batch_findings(batch) + sentences, sheets
    )


def _workbook(
    result: Run | Batch,
    headline: list[str],
    overview: pl.DataFrame,
    sentences: list[str],
    sheets: dict[str, pl.DataFrame],
) -> bytes:
    file = BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": result.info.started})  # or else the bytes would follow the clock
        summary = book.add_worksheet("Summary")
        summary.hide_gridlines(2)
        summary.write_string(0, 0, _text(result.info.name), book.add_format({"bold": True, "font_size": 16}))
        summary.write_string(1, 0, _text(" · ".join(headline)), book.add_format({"font_color": "#56616d"}))
        _paragraph(book, summary, 3, result.verdict, bold=True)
        _write_frame(book, summary, 5, overview, least_width=13)
        for row, sentence in enumerate(sentences, start=7 + overview.height):
            _paragraph(book, summary, row, sentence, bold=False)
        for name, frame in sheets.items():
            if frame.height:
                sheet = book.add_worksheet(name)
                _write_frame(book, sheet, 0, frame, least_width=10)
                sheet.freeze_panes(1, 0)
                sheet.autofilter(0, 0, frame.height, frame.width - 1)
        for sheet in book.worksheets():
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
    return file.getvalue()


def _text(text: str) -> str:
    # XlsxWriter copies a string from <r> to </r> into the file as XML.
    return plain(text) + " " * text.endswith("</r>")


def _paragraph(book: Any, sheet: Any, row: int, text: str, bold: bool) -> None:
    style = book.add_format({"bold": bold, "text_wrap": True, "valign": "top"})
    sheet.merge_range(row, 0, row, 8, "", style)
    sheet.write_string(row, 0, _text(text), style)
    sheet.set_row(row, 16 * (len(text) // SUMMARY_WIDTH + 1))  # a merged cell does not grow by itself


def _write_frame(book: Any, sheet: Any, top: int, frame: pl.DataFrame, least_width: int) -> None:
    """Each cell is written by its type, because a plain `write` would turn text into formulas and links."""
    header = {"bold": True, "bg_color": "#e8eef4", "bottom": 1}
    usual, extreme = (book.add_format({"num_format": shape}) for shape in ("#,##0.0000", "0.00E+00"))
    for at, series in enumerate(frame.iter_columns()):
        align = "right" if series.dtype.is_numeric() else "left"
        text_style = book.add_format({"align": align, "indent": 1})
        sheet.write_string(top, at, series.name, book.add_format(header | {"align": align, "indent": 1}))
        width = max(least_width, len(series.name) + 3)
        if series.dtype == pl.Float64 and (series % 1 == 0).all() and series.name in ("count", "df"):
            series = series.cast(pl.Int64)
        for row, value in enumerate(series.to_list(), start=top + 1):
            if isinstance(value, str):
                sheet.write_string(row, at, _text(value), text_style)
                width = max(width, len(value))
            elif isinstance(value, float):
                is_usual = value == 0 or 1e-3 <= abs(value) < 1e9
                sheet.write_number(row, at, value, usual if is_usual else extreme)
                width = max(width, len(f"{value:,.4f}") * is_usual)
            elif value is not None:
                sheet.write(row, at, value)
        sheet.set_column(at, at, min(width, 80) + 2)

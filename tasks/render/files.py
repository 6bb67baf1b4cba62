"""The report files of a run folder."""

from foldwise.schemas.result import Batch, Run
from foldwise.tasks.render import markdown, spreadsheets


def render_run(run: Run) -> dict[str, bytes]:
    return {
        "report.html": b"",
        "report.md": markdown.run_markdown(run).encode(),
        "report.csv": spreadsheets.report_csv(run.report),
        "report.xlsx": spreadsheets.run_workbook(run),
    }


def render_batch(batch: Batch) -> dict[str, bytes]:
    return {
        "report.html": b"",
        "report.md": markdown.batch_markdown(batch).encode(),
        "report.csv": spreadsheets.report_csv(batch.report),
        "report.xlsx": spreadsheets.batch_workbook(batch),
    }


def main_plot_png(run: Run) -> bytes:
    return b""


def preload() -> None:
    """Do the slow imports."""

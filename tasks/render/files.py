"""The report files of a run folder. The renderers load on first use, because Matplotlib is slow to import."""

import polars as pl

from foldwise.schemas.result import Batch, Run


def render_run(run: Run) -> dict[str, bytes]:
    from foldwise.tasks.render import markdown, page, spreadsheets

    return _files(page.run_page(run), markdown.run_markdown(run), run.report, spreadsheets.run_workbook(run))


def render_batch(batch: Batch) -> dict[str, bytes]:
    from foldwise.tasks.render import markdown, page, spreadsheets

    return _files(
        page.batch_page(batch),
        markdown.batch_markdown(batch),
        batch.report,
        spreadsheets.batch_workbook(batch),
    )


def _files(html: str, markdown: str, report: pl.DataFrame, workbook: bytes) -> dict[str, bytes]:
    from foldwise.tasks.render.spreadsheets import report_csv

    return {
        "report.html": html.encode(),
        "report.md": markdown.encode(),
        "report.csv": report_csv(report),
        "report.xlsx": workbook,
    }


def main_plot_png(run: Run) -> bytes:
    """The ranked scores."""
    from foldwise.tasks.render.plots import canvas, catalogue, views

    defined = views.scores(run).height
    return canvas.png(
        catalogue.figure(run, "scores") if defined else canvas.notice("No model has a score."), 110
    )


def preload() -> None:
    """Do now, while the fits run, the slow loading that the first report would do."""
    from foldwise.tasks.render import markdown, page, spreadsheets  # noqa: F401

    page.warm_up()

"""report.html: one file, with no script and nothing to fetch."""

from dataclasses import dataclass

from markupsafe import Markup

from foldwise.schemas.result import Batch, Run
from foldwise.tasks.render import details, methods, mistakes, tables
from foldwise.tasks.render.plots import canvas, catalogue, curves, rows
from foldwise.tasks.render.templating import fill, templates
from foldwise.tasks.stats.metrics import METRICS

IN_HTML = {"confusion"}  # a table serves better than the plot


@dataclass(frozen=True)
class Panel:
    title: str
    caption: str
    svg: Markup
    keys: list[canvas.Key]


def _panel(chart: canvas.Chart, title: str, caption: str) -> Panel:
    return Panel(title, caption, Markup(canvas.svg(chart)), chart.keys)


def run_page(run: Run) -> str:
    panels = {}
    with canvas.style():
        for name, plot in catalogue.plots_of(run).items():
            if name not in IN_HTML and (frame := plot.data(run)).height:
                panels[name] = _panel(plot.chart(run, frame), *plot.words(frame))
    return fill(
        "run.html",
        run=run,
        result=run,
        panels=panels,
        details=details,
        mistakes=mistakes,
        curved=curves.scored_models(run),
        methods=methods.run_methods(run),
        metrics=METRICS,
    )


def batch_page(batch: Batch) -> str:
    diagrams = {}
    with canvas.style():
        for metric in tables.ranked_metrics(batch):
            ranks = tables.mean_ranks(batch, metric)
            if ranks["critical_difference"].has_nulls():  # one table, or one model
                continue
            diagrams[metric] = _panel(
                rows.critical_difference(ranks, batch.spec.compare.alpha),
                "Critical-difference diagram",
                "Nemenyi's test cannot tell apart the models that a black bar joins. It sees only ranks, "
                "so it can differ from the Wilcoxon tests in the table.",
            )
    return fill(
        "batch.html",
        batch=batch,
        result=batch,
        diagrams=diagrams,
        details=details,
        methods=methods.batch_methods(batch),
        metrics=METRICS,
    )


def warm_up() -> None:
    """Compile the templates, and make Matplotlib load its fonts."""
    for name in templates().list_templates():
        templates().get_template(name)
    with canvas.style():
        canvas.svg(canvas.xy_chart("x", "y"))

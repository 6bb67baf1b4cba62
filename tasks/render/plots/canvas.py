"""The look of every plot, and its way out to SVG and PNG.

Sizes are in points and layouts are fixed: Matplotlib's layout engines would double the time.
"""

import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO, StringIO
from math import ceil
from typing import Any, Literal

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from foldwise.tasks.render.plots.labels import text_width, wrap

# Okabe and Ito's colours, which colour-blind readers can tell apart, without the yellow.
PALETTE = BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK = (
    "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#1c2430",
)  # fmt: skip
GREY, MUTED, PALE, GRID = "#8a94a0", "#56616d", "#d7e7f3", "#e6e9ed"

WIDTH, TOP, RIGHT, BOTTOM, LINE = 420, 24, 16, 42, 14
NAME_WIDTH = 165
CJK_FONTS = ["Noto Sans CJK KR", "Noto Sans CJK JP", "Malgun Gothic", "Apple SD Gothic Neo", "NanumGothic"]

Shape = Literal["line", "dashed", "dot", "ring", "diamond", "square"]
SHAPES: dict[Shape, dict[str, Any]] = {
    "line": {"linestyle": "-"},
    "dashed": {"linestyle": (0, (3, 2.5)), "linewidth": 1.3},
    "dot": {"linestyle": "", "marker": "o"},
    "ring": {"linestyle": "", "marker": "o", "markerfacecolor": "none", "markeredgewidth": 1.4},
    "diamond": {"linestyle": "", "marker": "D", "markersize": 5},
    "square": {"linestyle": "", "marker": "s"},
}
_ONE_AT_A_TIME = threading.RLock()


@cache
def _style() -> dict[Any, Any]:
    installed = {font.name for font in fontManager.ttflist}
    return {key: value for key, value in mpl.rcParamsDefault.items() if not key.startswith("backend")} | {
        "font.family": ["DejaVu Sans", *[name for name in CJK_FONTS if name in installed][:1]],
        "font.size": 12,
        "text.color": BLACK,
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "foldwise",
        "axes.edgecolor": GREY,
        "axes.axisbelow": True,
        "lines.linewidth": 1.7,
    }


@contextmanager
def style() -> Iterator[None]:
    """Our settings, whatever the user's are. Matplotlib keeps them in a global, hence the lock."""
    with _ONE_AT_A_TIME, mpl.rc_context(_style()), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing"
        )  # the browser draws the text, with its own fonts
        yield


class ShownFigure(Figure):
    """A figure that a notebook shows although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return png(self, dpi=100)


@dataclass(frozen=True)
class Key:
    """One entry of a legend."""

    label: str
    colour: str
    shape: Shape


@dataclass
class Chart:
    figure: Figure
    axes: Axes
    keys: list[Key] = field(default_factory=list)

    def draw(self, x: Any, y: Any, colour: str, shape: Shape, label: str | None = None, **look: Any) -> None:
        self.axes.plot(x, y, color=colour, **SHAPES[shape] | look)
        if label is not None:
            self.keys.append(Key(label, colour, shape))

    def rule(self, label: str | None = None, x: float | None = None, y: float = 0) -> None:
        """A dashed line across the plot, to compare against."""
        across = self.axes.axhline if x is None else self.axes.axvline
        across(y if x is None else x, color=MUTED, zorder=1.5, **SHAPES["dashed"])
        if label:
            self.keys.append(Key(label, MUTED, "dashed"))

    def whole_x(self) -> None:
        self.axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))

    def fit_y_ticks(self) -> None:
        """Widen the left margin to the numbers on the y axis."""
        widest = max(text_width(_tick(value)) for value in self.axes.yaxis.get_majorticklocs())
        box, left = self.axes.get_position(), (widest + 10) / WIDTH
        self.axes.set_position((left, box.y0, box.x1 - left, box.height))


def _tick(value: float, position: int | None = None) -> str:
    for least, unit, suffix in ((1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k")):
        if least <= abs(value) < 1000 * unit:
            return _tick(value / unit) + suffix
    return f"{value:zg}".replace("-", "−")


def _chart(height: float, left: float, top: float, x_label: str, x_ticks: int) -> Chart:
    total = height + top + BOTTOM
    figure = ShownFigure(figsize=(WIDTH / 72, total / 72))
    axes = figure.add_axes((left / WIDTH, BOTTOM / total, (WIDTH - left - RIGHT) / WIDTH, height / total))
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(bottom=False, left=False, labelsize=11, labelcolor=MUTED, pad=2, grid_color=GRID)
    for axis, ticks in ((axes.xaxis, x_ticks), (axes.yaxis, 5)):
        axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(FuncFormatter(_tick))
    figure.text((WIDTH - RIGHT) / WIDTH, 6 / total, _one_line(x_label), ha="right", color=MUTED)
    return Chart(figure, axes)


def _one_line(label: str) -> str:
    return wrap(label, WIDTH - RIGHT, lines=1)[0]


def xy_chart(x_label: str, y_label: str) -> Chart:
    """Two numeric axes. Call `fit_y_ticks` once the data are drawn."""
    height = 210
    chart = _chart(height, 40, TOP, x_label, x_ticks=5)
    chart.axes.grid(True)
    chart.figure.text(0, 1 - 12 / (height + TOP + BOTTOM), _one_line(y_label), color=MUTED)
    return chart


def row_chart(names: Sequence[str], x_label: str, spare_rows: float = 0) -> Chart:
    """One named row for each of 0, 1, ... from the top down, below some rows left free."""
    labels = [wrap(name, NAME_WIDTH, lines=3) for name in names]
    pitch = 10 + LINE * max(map(len, labels))
    left = max(text_width(line) for lines in labels for line in lines) + 12
    chart = _chart(pitch * (len(names) + spare_rows), left, 4, x_label, x_ticks=4 if left > 135 else 5)
    axes = chart.axes
    axes.set_ylim(len(names) - 0.5, -0.5 - spare_rows)
    axes.yaxis.set_visible(False)
    axes.xaxis.grid(True)
    x = -8 / (WIDTH - left - RIGHT)
    # Line by line, because only a single line keeps its alignment in the browser's font.
    for row, lines in enumerate(labels):
        for at, line in enumerate(lines):
            y = row + ((at - (len(lines) - 1) / 2) * LINE + 4) / pitch
            axes.text(x, y, line, ha="right", transform=axes.get_yaxis_transform())
    return chart


def stand_alone(chart: Chart, title: str) -> Figure:
    """The figure with the title and legend that the page would set around it in HTML."""
    figure, labels = chart.figure, [_one_line(key.label) for key in chart.keys]
    widest = max(map(text_width, labels), default=0) + 45
    columns = max(1, min(3, int(WIDTH // widest)))
    height, above, below, side = figure.get_figheight() * 72, 34, 8 + 18 * ceil(len(labels) / columns), 12
    total, width = height + above + below, WIDTH + 2 * side
    figure.set_size_inches(width / 72, total / 72)
    box = chart.axes.get_position()
    chart.axes.set_position(
        (
            (side + box.x0 * WIDTH) / width,
            (below + box.y0 * height) / total,
            box.width * WIDTH / width,
            box.height * height / total,
        )
    )
    for text in figure.texts:
        x, y = text.get_position()
        text.set_position(((side + x * WIDTH) / width, (below + y * height) / total))
    figure.text(side / width, 1 - 22 / total, wrap(title, WIDTH / 1.2, lines=1)[0], weight="bold")
    if labels:
        handles = [Line2D([], [], color=key.colour, **SHAPES[key.shape]) for key in chart.keys]
        figure.legend(handles, labels, loc="lower left", ncols=columns, frameon=False, fontsize=11)
    return figure


def notice(words: str) -> Figure:
    """A figure that says why there is no plot."""
    with style():
        figure = ShownFigure(figsize=(WIDTH / 72, 0.5))
        figure.text(0.02, 0.4, words)
    return figure


def svg(chart: Chart) -> str:
    """An element to place in a page, which sets its size and font."""
    file = StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    chart.figure.savefig(file, format="svg", metadata=no_metadata)
    opening = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', file.getvalue())
    assert opening
    body = re.sub(r'(?<=<g) id="[^"]*"|<style.*?</style>', "", file.getvalue()[opening.end() :])
    body = re.sub(r"<path [^>]*>", lambda path: re.sub(r"(?<=\.\d\d)\d+|\n", "", path[0]), body)
    return f"<svg {opening[1]}>" + re.sub(r">\n\s*<", "><", body)


def png(figure: Figure, dpi: int) -> bytes:
    file = BytesIO()
    with style():
        figure.savefig(file, format="png", dpi=dpi, metadata={"Software": None})
    return file.getvalue()

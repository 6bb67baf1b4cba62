"""What `foldwise.evaluate` returns: a run that can show itself. Matplotlib loads with the first plot."""

from typing import TYPE_CHECKING

import polars as pl

from foldwise.schemas.result import Run
from foldwise.tasks.render.text import plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Evaluation(Run):
    def __repr__(self) -> str:
        return plain(f"<Evaluation of {self.info.name}: {self.verdict}>")

    def _repr_html_(self) -> str:
        from foldwise.tasks.render.templating import fill

        return fill("notebook.html", run=self)

    @property
    def plots(self) -> list[str]:
        """The names of the plots that this run has."""
        from foldwise.tasks.render.plots import catalogue

        return catalogue.available(self)

    def plot(self, name: str = "scores") -> "Figure":
        """One plot, as a figure to show, change or save."""
        from foldwise.tasks.render.plots import catalogue

        return catalogue.figure(self, name)

    def plot_data(self, name: str = "scores") -> pl.DataFrame:
        """The frame behind one plot."""
        from foldwise.tasks.render.plots import catalogue

        return catalogue.plot_data(self, name)

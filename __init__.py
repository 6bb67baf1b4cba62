"""How good each model really is, and whether the leader is really better."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise.flows.api import evaluate as evaluate
    from foldwise.schemas.errors import FoldwiseError as FoldwiseError
    from foldwise.tasks.imported.comparison import compare as compare
    from foldwise.tasks.render.evaluation import Evaluation as Evaluation
    from foldwise.tasks.runs.folder import open_run as open_run

# Every worker process imports this file, so the API loads on first use.
_HOMES = {
    "evaluate": "flows.api",
    "FoldwiseError": "schemas.errors",
    "Evaluation": "tasks.render.evaluation",
    "open_run": "tasks.runs.folder",
    "compare": "tasks.imported.comparison",
}
__all__ = ["Evaluation", "FoldwiseError", "compare", "evaluate", "open_run"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
    return getattr(import_module(f"foldwise.{_HOMES[name]}"), name)

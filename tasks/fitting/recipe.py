"""A recipe says how to make one model. Workers build a fresh estimator from it for every fit."""

import inspect
import pickle
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any, Literal

from foldwise.tasks.fitting.catalogue import CATALOGUE, Entry


def is_plain(value: object) -> bool:
    """Whether a spec file could hold it."""
    if isinstance(value, dict | list | tuple):
        return all(map(is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int | float | None)


@dataclass(frozen=True)
class Recipe:
    use: str  # a catalogue name, unless `own` is set
    params: dict[str, Any] = field(default_factory=dict)
    parts: tuple[str, ...] = ()  # the base of bagging or AdaBoost, or the members of voting
    tune: dict[str, list[Any]] = field(default_factory=dict)
    tune_for: str | None = None  # a metric
    threshold: float | Literal["tune"] | None = None
    threshold_for: str | None = None
    own: bytes | None = field(default=None, repr=False)  # the user's estimator, pickled for the workers
    frame: str | None = None  # which kind of frame the user's estimator takes

    @property
    def is_plain(self) -> bool:
        return is_plain([self.params, self.tune])

    @property
    def searches(self) -> bool:
        return self.threshold == "tune" or any(len(values) > 1 for values in self.tune.values())

    @property
    def entries(self) -> list[Entry]:
        return [] if self.own else [CATALOGUE[name] for name in (self.use, *self.parts)]

    @property
    def inputs(self) -> str:
        """The preprocessing that suits the learners inside it."""
        wanted = {CATALOGUE[name].inputs for name in self.parts or (self.use,)}
        return next(kind for kind in ("scaled", "plain", "float32") if kind in wanted)


@cache
def _store_tree_signatures() -> None:
    """An ensemble inspects its tree's signature anew for each member: a tenth of its fit on a small table."""
    from sklearn import tree

    for kind in tree.BaseDecisionTree.__subclasses__():
        kind.__init__.__signature__ = inspect.signature(kind.__init__)


def _from_catalogue(name: str, classification: bool, **arguments: Any) -> Any:
    entry = CATALOGUE[name]
    if entry.module == "sklearn.ensemble":
        _store_tree_signatures()
    params = {} if (name, classification) == ("voting", False) else entry.params
    estimator = getattr(import_module(entry.module), entry.estimator(classification) or "")
    return estimator(**params, **arguments)


def _part(name: str, classification: bool) -> Any:
    # Inside an ensemble, an early-stopping split would be drawn at random, across groups and copies.
    arguments = {"early_stopping": False} if name == "hist_gradient_boosting" else {}
    return _from_catalogue(name, classification, **arguments)


def build(recipe: Recipe, classification: bool, params: dict[str, Any]) -> Any:
    """An unfitted estimator with the recipe's parameters, and `params` over them."""
    if recipe.own:
        estimator = pickle.loads(recipe.own)
    elif recipe.use == "voting":
        members = [(name, _part(name, classification)) for name in recipe.parts]
        estimator = _from_catalogue("voting", classification, estimators=members)
    else:
        base = {"estimator": _part(recipe.parts[0], classification)} if recipe.parts else {}
        estimator = _from_catalogue(recipe.use, classification, **base)
    params = recipe.params | params
    if not is_plain(params):  # or an estimator among them would carry one inner fold's fit into the next
        params = {key: import_module("sklearn").clone(value, safe=False) for key, value in params.items()}
    return estimator.set_params(**params) if params else estimator


def seed_estimator(estimator: Any, seed: int) -> None:
    """Fill every random_state that the user left open."""
    params = estimator.get_params()
    if seeds := {k: seed for k, v in params.items() if k.rpartition("__")[2] == "random_state" and v is None}:
        estimator.set_params(**seeds)

"""The user's own estimator, pickled so that a worker needs none of the files beside the spec."""

from pathlib import Path
from typing import Any

import cloudpickle

from foldwise.schemas.errors import FoldwiseError, WrongTask
from foldwise.schemas.user_code import import_object, importable, modules_in


def pickle_estimator(source: Any, folder: Path, classification: bool) -> bytes:
    """`source` is an estimator, a class or a factory of one, or "module:attribute" that names either."""
    with importable(folder):
        estimator = _instance(import_object(source) if isinstance(source, str) else source, classification)
        local = [module for module in modules_in(folder) if module.__name__.partition(".")[0] != "foldwise"]
        for module in local:
            cloudpickle.register_pickle_by_value(module)
        try:
            return bytes(cloudpickle.dumps(estimator))
        except Exception as error:
            raise FoldwiseError(f"it cannot be sent to a worker process: {error}") from error
        finally:
            for module in local:
                cloudpickle.unregister_pickle_by_value(module)


def _instance(source: Any, classification: bool) -> Any:
    from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

    try:
        is_factory = isinstance(source, type) or (callable(source) and not hasattr(source, "fit"))
        estimator = source() if is_factory else source
        if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
            raise TypeError(f"{type(estimator).__name__} lacks fit, predict or get_params")
        estimator = clone(estimator)  # drops anything that it has already learned
    except Exception as error:
        raise FoldwiseError(
            f"cannot make a scikit-learn estimator of it: {type(error).__name__}: {error}"
        ) from error
    if isinstance(estimator, BaseEstimator) and (is_regressor if classification else is_classifier)(
        estimator
    ):
        kind, task = ("regressor", "classification") if classification else ("classifier", "regression")
        raise WrongTask(f"it is a {kind}, but the task is {task}. Set data.task if that is wrong.")
    return estimator

"""What a flow is given. It stays in this process: none of it is sent to Prefect as a parameter."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.spec import Spec


@dataclass(frozen=True, eq=False)
class Study:
    spec: Spec
    table: object = None  # a frame from Python, in place of the spec's source
    estimators: Mapping[str, object] = field(default_factory=dict)  # from Python, by model name
    dataset: Dataset | None = None  # the table, if it was checked before the flow began

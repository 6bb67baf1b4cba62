"""What a job returns, as bytes with no pickle in them, so that the same bytes can be cached."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from foldwise.schemas.arrays import Array


@dataclass(frozen=True, eq=False)
class Outcome:
    arrays: dict[
        str, Array
    ]  # `fold`, `row`, `prediction` and maybe `scores`, with an entry for each test row
    traces: dict[str, Array]
    probabilistic: bool
    fits: list[dict[str, Any]]  # for each split: n_train, n_test, seconds and what was `chosen`
    warnings: list[str]

    def to_bytes(self) -> bytes:
        facts = json.dumps([self.probabilistic, self.fits, self.warnings]).encode()
        traces = {f"trace.{name}": array for name, array in self.traces.items()}
        arrays = {name: np.ascontiguousarray(array) for name, array in (self.arrays | traces).items()}
        return save(arrays | {"facts": np.frombuffer(facts, dtype=np.uint8)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Outcome":
        arrays = load(data)
        facts = json.loads(arrays.pop("facts").tobytes())
        traces = {name[6:]: arrays.pop(name) for name in list(arrays) if name.startswith("trace.")}
        return cls(arrays, traces, *facts)


def join(outcomes: list[Outcome]) -> Outcome:
    """The outcomes of several splits as one."""
    if len(outcomes) == 1:
        return outcomes[0]
    names = set.intersection(*(set(outcome.arrays) for outcome in outcomes))
    return Outcome(
        {name: np.concatenate([outcome.arrays[name] for outcome in outcomes]) for name in names},
        {},
        all(outcome.probabilistic for outcome in outcomes),
        [fit for outcome in outcomes for fit in outcome.fits],
        sorted({warning for outcome in outcomes for warning in outcome.warnings}),
    )

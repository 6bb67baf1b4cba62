"""The `[data]` table of the spec. A key left at None is inferred."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from foldwise.schemas.section import Section

Task = Literal["classification", "regression"]


def _local(path: str) -> str:
    if re.match(r"[a-z][\w+]+:/", path, re.IGNORECASE):  # not quoted back, since a URL may hold a password
        raise ValueError(
            "this is a URL, not a file. Download it first; for a database, use data.query and data.url_env."
        )
    return path


def _as_text(marker: object) -> object:
    return str(marker) if type(marker) in (int, float) else marker


class Check(Section):
    type: Literal["integer", "number", "text", "date"] | None = None
    min: float | None = None
    max: float | None = None
    allowed: list[str | int | float | bool] | None = None
    unique: bool | None = None
    max_missing: float | None = Field(None, ge=0, le=1)


class DataSpec(Section):
    name: str | None = None  # of one table in a batch
    path: Annotated[str, AfterValidator(_local)] | None = None
    query: str | None = None
    url_env: str | None = None
    target: str
    task: Task | None = None
    positive: str | bool | int | float | None = None
    ignore: list[str] = []
    keep: list[str] = []
    categorical: list[str] = []
    group: str | Literal[False] | None = None
    time: str | Literal[False] | None = None
    copies: bool | None = None  # whether identical rows stay on one side of every split
    encoding: str | None = None
    separator: str | None = Field(None, min_length=1, max_length=1)  # " " stands for any run of spaces
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    sheet: str | int | None = None
    day_first: bool | None = None
    year_first: bool | None = None  # of dates such as 22-01-31
    missing: list[Annotated[str, BeforeValidator(_as_text)]] | None = None
    merge: dict[str, dict[str, str]] = {}  # for each column, labels and what to read them as
    checks: dict[str, Check] = {}
    own_schema: str | None = Field(None, alias="schema")  # "module:attribute" of a Pandera schema

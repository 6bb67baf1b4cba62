"""The templates, which escape every value that they are given."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from foldwise.schemas.spec import BASELINE
from foldwise.tasks.render import facts, tables, text, words
from foldwise.tasks.stats.words import plural


def _printable(value: object) -> object:
    return text.plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("foldwise.tasks.render"),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        facts=facts, tables=tables, text=text, words=words, plural=plural, BASELINE=BASELINE
    )
    return environment


def fill(template: str, **values: Any) -> str:
    return templates().get_template(template).render(values)

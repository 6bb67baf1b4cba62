"""The rows of a query. The connection URL never leaves this module, in a message or in an exception."""

import os
import re
from importlib.util import find_spec
from urllib.parse import unquote

import polars as pl

from foldwise.schemas.errors import FoldwiseError, SourceUnavailable

_MAY_PASS = re.compile(
    "refused|timed out|timeout|error connecting|error communicating|connection (closed|reset)|lookup|"
    "unreachable|starting up|shutting down|recovery|too many (clients|connections)|terminating connection|"
    "unable to open database|database is locked|deadlock",
    re.IGNORECASE,
)
_WILL_NOT_PASS = re.compile(
    "authentication|password|access denied|login failed|does not exist|syntax|permission denied|"
    "no such (table|column|function)|doesn't exist|unknown column|invalid (object|column) name",
    re.IGNORECASE,
)


def read_query(query: str, url_env: str | None) -> pl.DataFrame:
    """The rows, sorted by every column, because a database returns them in any order that it likes."""
    if not url_env or not re.fullmatch(r"\w+", url_env):
        raise FoldwiseError(
            "data.query needs data.url_env: the name of an environment variable that holds the "
            "connection URL, not the URL itself."
        )
    if not os.environ.get(url_env):
        raise FoldwiseError(f"the environment variable {url_env} (data.url_env) is not set.")
    if not (find_spec("connectorx") and find_spec("pyarrow")):
        raise FoldwiseError('data.query needs a driver. Install foldwise with its "database" extra.')
    answer = _ask(query, url_env)
    if isinstance(answer, FoldwiseError):
        raise answer
    keys = sorted(range(answer.width), key=answer.columns.__getitem__)
    return answer.sort([pl.nth(position) for position in keys])


def _ask(query: str, url_env: str) -> pl.DataFrame | FoldwiseError:
    """The rows, or why not. An error raised from here would carry the driver's exception along."""
    url = os.environ[url_env]
    try:
        return pl.read_database_uri(query.strip().rstrip(";"), url)
    except BaseException as error:
        reason = without_credentials(str(error), url)
        if type(error).__name__ == "PanicException":  # how connectorx meets a column type that it lacks
            return FoldwiseError(f"the query failed: {reason}. In data.query, cast that column to text.")
        if not isinstance(error, Exception):
            raise
        if _MAY_PASS.search(str(error)) and not _WILL_NOT_PASS.search(str(error)):
            return SourceUnavailable(f"the database in {url_env} cannot be reached: {reason}.")
        return FoldwiseError(f"the query failed: {reason}. Check data.query and the URL in {url_env}.")


def without_credentials(message: str, url: str) -> str:
    passwords = re.findall(r"://[^:/@]*:(.*)@", url) + re.findall(
        r"(?i)(?:password|pwd|token)=([^&;\s]+)", url
    )
    for secret in filter(None, [url, *passwords, *map(unquote, passwords)]):
        message = message.replace(secret, "***")
    return " ".join(re.sub(r"\S+://\S+", "***", message).split()).rstrip(".")

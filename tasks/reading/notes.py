"""What reading has to tell the user: findings, and the choices that it made for them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from foldwise.schemas.dataset import Choice

Severity = Literal["info", "warning", "serious"]

FINDINGS: dict[str, Severity] = {
    "rows_skipped": "warning",
    "lines_above_table": "info",
    "renamed_column": "warning",
    "missing_markers": "info",
    "marker_kept": "info",
    "retyped": "info",
    "digits_as_text": "info",
    "mixed_column": "warning",
    "infinite_values": "warning",
    "similar_levels": "warning",
    "missing_target": "warning",
    "tiny_class": "warning",
    "empty_column": "warning",
    "nested_column": "warning",
    "constant_column": "info",
    "many_levels": "info",
    "merged_levels": "warning",
    "row_number": "info",
    "id_column": "info",
    "free_text": "info",
    "grouped_by_id": "warning",
    "missing_group": "serious",
    "possible_group": "serious",
    "time_series": "warning",
    "coarse_time": "warning",
    "possible_time_series": "serious",
    "copies_across_groups": "serious",
    "copies": "warning",
    "natural_repeats": "info",
    "strong_feature": "info",
    "leak_kept": "serious",
    "suspicious_feature": "serious",
}


@dataclass
class Notes:
    findings: list[dict[str, str | None]] = field(default_factory=list)
    choices: dict[str, Choice] = field(default_factory=dict)
    pinned: dict[str, Any] = field(default_factory=dict)

    def find(self, code: str, column: str | None, message: str) -> None:
        self.findings.append({"code": code, "severity": FINDINGS[code], "column": column, "message": message})

    def has(self, code: str) -> bool:
        return any(finding["code"] == code for finding in self.findings)

    def choose(self, key: str, value: str | bool | list[str], reason: str) -> None:
        """Pin an inferred value of a `[data]` key."""
        self.pinned[key] = value
        if isinstance(value, bool):
            shown = str(value).lower()
        elif isinstance(value, list):
            shown = ", ".join(value)
        else:
            shown = {"\t": "tab", " ": "spaces"}.get(value, value)
        self.choices[key] = Choice(key=f"data.{key}", value=shown, reason=reason)

    def found_none(self, key: str, reason: str) -> None:
        """Not pinned, or a spec made from this table would turn the guard off for next week's."""
        self.choices[key] = Choice(key=f"data.{key}", value="false", reason=reason)


def quoted(names: Iterable[object], most: int = 8) -> str:
    """Names as they stand in a sentence: "a", "b" and "c"."""
    words = [f'"{name}"' for name in names]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))

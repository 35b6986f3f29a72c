"""Matching the names that people type against the names that exist."""

from collections.abc import Collection
from difflib import get_close_matches

from tenfold.spec.problem import TenfoldError


def _folded(name: str) -> str:
    return name.strip().casefold()


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the nearest known names, or else the first few."""
    by_folded = {_folded(each): each for each in known}
    if near := get_close_matches(_folded(name), by_folded, n=3):
        return f"Did you mean {' or '.join(repr(by_folded[each]) for each in near)}?"
    shown = ", ".join(repr(each) for each in list(known)[:20])
    return f"Choose from {shown}{' and others' if len(known) > 20 else ''}."


def match_column(name: str, columns: Collection[str], pointer: str) -> str:
    """The column that `name` means: letter case is ignored where that leaves only one."""
    if name in columns:
        return name
    alike = [column for column in columns if _folded(column) == _folded(name)]
    if len(alike) == 1:
        return alike[0]
    raise TenfoldError(
        "unknown_column", f"There is no column {name!r}. {suggestion(name, columns)}", pointer
    )


def listing(names: list[str], most: int = 5) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def quoted(names: list[str]) -> str:
    return listing([repr(name) for name in names])

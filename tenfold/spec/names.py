"""Matching the names that people type against the names that exist."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from tenfold.spec.other_words import opposite_of, our_words, squeezed
from tenfold.spec.problem import TenfoldError

# Shorter terms that differ by a letter, such as smape and mape, are different things.
SHORTEST_MISSPELLED = 6


def _folded(name: str) -> str:
    return name.strip().casefold()


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the nearest known names, or else the first few."""
    if ours := [each for each in our_words(name) if each in known]:
        return _offer(ours, known)
    by_folded = {_folded(each): each for each in known}
    near = get_close_matches(_folded(name), by_folded, n=3)
    return _offer([by_folded[each] for each in near], known)


def term_suggestion(name: str, known: Collection[str]) -> str:
    """For the field's own terms, where one that only looks alike means something else."""
    return term_hint(name, known) or _offer([], known)


def term_hint(name: str, known: Collection[str]) -> str | None:
    """The same term as Tenfold spells it, or as it is called here, or with a slip mended."""
    word, terms = squeezed(name), defaultdict[str, list[str]](list)
    for each in known:
        terms[squeezed(each.rpartition(".")[2])].append(each)
    near = terms.get(word) or [each for each in our_words(name) if each in known]
    if not near and (advice := opposite_of(name)):
        return advice
    if not near and len(word) >= SHORTEST_MISSPELLED:
        slips = get_close_matches(word, terms, n=3, cutoff=0.82)
        near = [each for slip in slips if _digits(slip) == _digits(word) for each in terms[slip]]
    return _offer(near, known) if near else None


def _digits(term: str) -> list[str]:
    return list(filter(str.isdigit, term))


def _offer(near: list[str], known: Collection[str]) -> str:
    if near:
        return f"Did you mean {' or '.join(map(repr, near))}?"
    shown = ", ".join(repr(each) for each in list(known)[:20])
    return f"Choose from {shown}{' and others' if len(known) > 20 else ''}."


class ColumnNames:
    """A table's names, for matching many in linear time."""

    def __init__(self, columns: Iterable[str]) -> None:
        self._columns = dict.fromkeys(columns)
        self._alike = defaultdict[str, list[str]](list)
        for column in self._columns:
            self._alike[_folded(column)].append(column)

    def match(self, name: str, pointer: str) -> str:
        """The column that `name` means: letter case is ignored where that leaves only one."""
        if name in self._columns:
            return name
        if len(alike := self._alike.get(_folded(name), [])) == 1:
            return alike[0]
        detail = f"There is no column {name!r}. {suggestion(name, self._columns)}"
        raise TenfoldError("unknown_column", detail, pointer)


def match_column(name: str, columns: Collection[str], pointer: str) -> str:
    """For one name."""
    return name if name in columns else ColumnNames(columns).match(name, pointer)


def listing(names: list[str], most: int = 5) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def quoted(names: list[str]) -> str:
    return listing([repr(name) for name in names])

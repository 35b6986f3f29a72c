"""Matching the names that people type against the names that exist."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import takewhile
from operator import eq

from tenfold.spec.other_words import advice_on, our_words, squeezed
from tenfold.spec.problem import TenfoldError

# Shorter terms that differ by a letter, such as smape and mape, are different things.
SHORTEST_MISSPELLED = 6


def _folded(name: str) -> str:
    return name.strip().casefold()


def suggestion(name: str, known: Collection[str]) -> str:
    """For a user's own names: a sentence that offers the nearest, or else the first few."""
    by_folded = {_folded(each): each for each in known}
    near = get_close_matches(_folded(name), by_folded, n=3)
    return _offer([by_folded[each] for each in near], known)


def term_suggestion(name: str, known: Collection[str]) -> str:
    """For the field's own terms, where one that only looks alike means something else."""
    return term_hint(name, known) or _offer([], known)


def class_suggestion(name: str, known: Collection[str]) -> str:
    """For a class, which people also know by the start of its name."""
    begun = [each for each in known if squeezed(each).startswith(squeezed(name))]
    slips = [each for each in known if _is_slip(squeezed(name), squeezed(each), shortest=0)]
    return term_hint(name, known) or _offer(slips or begun[:4], known)


def term_hint(name: str, known: Collection[str]) -> str | None:
    near = same_terms(name, known)
    return _offer(near, known) if near else advice_on(name, known)


def same_terms(name: str, known: Collection[str]) -> list[str]:
    """The same term as Tenfold spells it, or as it is called here, or with one slip mended."""
    word, terms = squeezed(name), {each: squeezed(each.rpartition(".")[2]) for each in known}
    return (
        [each for each, term in terms.items() if term == word]
        or [each for each in our_words(name) if each in known]
        or [each for each, term in terms.items() if _is_slip(word, term)]
    )


def _is_slip(word: str, term: str, shortest: int = SHORTEST_MISSPELLED) -> bool:
    """One letter added, left out or changed, or two swapped. Two make `min_depth` `max_depth`."""
    same = sum(takewhile(bool, map(eq, word, term)))
    typed, meant = word[same:], term[same:]
    if meant == typed[1::-1] + typed[2:]:
        return True
    is_near = meant == typed[1:] or meant[1:] in (typed, typed[1:])
    return is_near and max(len(word), len(term)) >= shortest and _digits(word) == _digits(term)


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

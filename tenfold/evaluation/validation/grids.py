"""Checks of a model's grids, and the variants of it that stand for all their values."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from tenfold.evaluation.core.grids import choice_count, combinations, grid_size
from tenfold.spec.base import Params
from tenfold.spec.grids import Distribution, Grid, bounding_values
from tenfold.spec.limits import LIMITS
from tenfold.spec.models import ModelSpec
from tenfold.spec.problem import TenfoldError, pointer_to

_LEAST_BYTES_A_MODEL = 200
_MOST_GRID_BYTES = 2 * LIMITS.request_bytes


@dataclass(frozen=True)
class PlacedGrid:
    """One grid, and where the request has it."""

    field: str
    pointer: str
    given: Params

    @cached_property
    def values(self) -> Grid:
        return {name: bounding_values(choices) for name, choices in self.given.items()}

    @cached_property
    def longest(self) -> int:
        """The bytes of its longest combination."""
        return sum(max(len(json.dumps(v)) for v in each) for each in self.values.values())

    def pointer_to(self, name: str, at: int | None = None) -> str:
        pointer, choices = pointer_to(self.pointer, name), self.given[name]
        if at is None:
            return pointer
        return f"{pointer}/{at}" if isinstance(choices, list) else f"{pointer}/{choices.kind}/{at}"


Pair = tuple[PlacedGrid, PlacedGrid]
"""One of `grid`, and one of `tune.grid`."""


def _placed(field: str, given: Params | list[Params] | None, model: str) -> list[PlacedGrid]:
    pointer = f"{model}/{field.replace('.', '/')}"
    if isinstance(given, list):
        return [PlacedGrid(field, f"{pointer}/{at}", grid) for at, grid in enumerate(given)]
    return [PlacedGrid(field, pointer, given or {})]


def outer_grids(model: ModelSpec, pointer: str) -> list[PlacedGrid]:
    return _placed("grid", model.grid, pointer)


def inner_grids(model: ModelSpec, pointer: str) -> list[PlacedGrid]:
    return _placed("tune.grid", model.tune.grid if model.tune else None, pointer)


def check_grids(models: Sequence[tuple[ModelSpec, str]]) -> None:
    """Also bounds the work of checking their values: each model's size times its variants."""
    expanded = 0
    for model, pointer in models:
        _check_tuning(model, pointer)
        (pairs, are_few), own = _pairs(model, pointer), len(json.dumps(model.params))
        for outer, inner in pairs:
            merged = outer.values | inner.values
            variants = (
                grid_size(merged) if are_few else 1 + sum(len(v) - 1 for v in merged.values())
            )
            expanded += variants * max(_LEAST_BYTES_A_MODEL, own + outer.longest + inner.longest)
            if expanded > _MOST_GRID_BYTES:
                detail = (
                    "Written out once for each value or combination, these grids are too many: "
                    f"they pass {expanded:,} bytes, and the limit is {_MOST_GRID_BYTES:,}. "
                    "Split the job."
                )
                raise TenfoldError("too_many_models", detail, pointer)


def _check_tuning(model: ModelSpec, pointer: str) -> None:
    if (tune := model.tune) is None:
        return
    outer = {name: grid for grid in outer_grids(model, pointer) for name in grid.given}
    for grid in inner_grids(model, pointer):
        for name, choices in grid.given.items():
            if isinstance(choices, Distribution) and tune.max_candidates is None:
                detail = f"{name!r} is a distribution: set tune.max_candidates, the draws to try."
                raise TenfoldError("invalid_parameter", detail, grid.pointer_to(name))
            if name in outer:
                detail = (
                    f"{name!r} is in both grid and tune.grid, so the grid would have no effect."
                )
                raise TenfoldError("invalid_parameter", detail, outer[name].pointer_to(name))
    if tune.seed is not None and tune.max_candidates is None:
        detail = "tune.seed has no effect without max_candidates. The inner folds use tune.cv.seed."
        raise TenfoldError("conflicting_options", detail, f"{pointer}/tune/seed")


def check_tuning_size(model: ModelSpec, pointer: str) -> None:
    if model.tune and (tried := choice_count(model.tune)) > LIMITS.results:
        detail = f"tune would try {tried:,} combinations; set max_candidates to at most "
        raise TenfoldError("too_many_models", f"{detail}{LIMITS.results:,}.", f"{pointer}/tune")


def _pairs(model: ModelSpec, pointer: str) -> tuple[list[Pair], bool]:
    """Every pair and True, if their combinations are few. Else enough to hold each grid once."""
    sides = outer, inner = outer_grids(model, pointer), inner_grids(model, pointer)
    results, tried = (grid_size(*(grid.values for grid in side)) for side in sides)
    if results * tried <= LIMITS.results:
        return [(one, other) for one in outer for other in inner], True
    return [(each, inner[0]) for each in outer] + [(outer[0], each) for each in inner[1:]], False


def variants_to_check(
    model: ModelSpec, pointer: str
) -> Iterator[tuple[ModelSpec, Callable[[str], str]]]:
    """The model with each value of its grids: in every combination, if those are few.

    Each comes with a function from a parameter's name to where the request has its value.
    """

    def locate(pair: Pair, chosen: dict[str, int], name: str) -> str:
        for grid in pair:
            if name in grid.given:
                return grid.pointer_to(name, chosen[name])
        return pointer_to(f"{pointer}/params", name)

    pairs, are_few = _pairs(model, pointer)
    for pair in pairs:
        merged = pair[0].values | pair[1].values
        places = {name: range(len(values)) for name, values in merged.items()}
        for chosen in combinations(places) if are_few else _one_by_one(places):
            choice = {name: merged[name][at] for name, at in chosen.items()}
            yield model.with_choice(choice), partial(locate, pair, chosen)


def _one_by_one(places: dict[str, range]) -> Iterator[dict[str, int]]:
    first = dict.fromkeys(places, 0)
    yield first
    yield from (first | {name: at} for name, each in places.items() for at in each[1:])

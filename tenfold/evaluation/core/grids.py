"""The combinations of grids: all of them, or a seeded sample."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from tenfold.spec.base import Params
from tenfold.spec.grids import Choices, Distribution, Grid
from tenfold.spec.models import Tune

LARGEST_NUMBERED_GRID = 2**62


def grid_size(*grids: Mapping[str, Sequence[Any]]) -> int:
    return sum(prod(map(len, grid.values())) for grid in grids)


def combinations(*grids: Mapping[str, Sequence[Any]]) -> list[Params]:
    """In the order given: the last parameter changes fastest."""
    return [
        dict(zip(grid, values, strict=True)) for grid in grids for values in product(*grid.values())
    ]


def _listed(tune: Tune) -> list[Grid] | None:
    """Its grids with their keys sorted, as scikit-learn has them. None if any value is drawn."""
    grids: list[Params] = [dict(sorted(grid.items())) for grid in tune.grids]
    is_drawn = any(isinstance(each, Distribution) for grid in grids for each in grid.values())
    return None if is_drawn else grids


def choice_count(tune: Tune) -> int:
    if (grids := _listed(tune)) is None:
        return tune.max_candidates or 0
    return min(size := grid_size(*grids), tune.max_candidates or size)


def choices_of(tune: Tune, model_seed: int) -> list[Params]:
    """In GridSearchCV's order, or drawn as RandomizedSearchCV draws them. The first wins a tie."""
    grids, count = _listed(tune), choice_count(tune)
    seed = model_seed if tune.seed is None else tune.seed
    if grids and count == grid_size(*grids):
        return combinations(*grids)
    if grids and grid_size(*grids) > LARGEST_NUMBERED_GRID:
        return _drawn_apart(grids, count, np.random.default_rng(seed))
    from sklearn.model_selection import ParameterSampler

    spaces = [{name: _for_sampler(each) for name, each in grid.items()} for grid in tune.grids]
    return [
        {
            name: each.item() if isinstance(each, np.generic) else each
            for name, each in drawn.items()
        }
        for drawn in ParameterSampler(spaces, count, random_state=seed)
    ]


def _drawn_apart(grids: list[Grid], count: int, random: np.random.Generator) -> list[Params]:
    """In grids too large for scikit-learn to number, independent draws do not repeat."""
    total = grid_size(*grids)
    shares = [grid_size(grid) / total for grid in grids]
    picked = random.choice(len(grids), count, p=shares) if len(grids) > 1 else [0] * count
    return [
        {name: values[random.integers(len(values))] for name, values in grids[at].items()}
        for at in picked
    ]


def _for_sampler(choices: Choices) -> Any:
    if isinstance(choices, list):
        return choices
    from scipy import stats

    low, high = choices.ends
    if choices.integer:
        return stats.randint(low, high + 1)
    return stats.uniform(low, high - low) if choices.uniform else stats.loguniform(low, high)

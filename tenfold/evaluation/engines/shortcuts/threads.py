"""Using a unit's spare cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_on_threads(
    task: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """Results come in the order of the items, so a sum of them has the same bits every time."""
    if min(threads, len(items)) <= 1:
        yield from map(task, items)
        return
    handling = np.geterr()

    def as_the_caller_would(item: Item) -> Result:
        with np.errstate(**handling):
            return task(item)

    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(as_the_caller_would, items)

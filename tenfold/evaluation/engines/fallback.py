"""Which engine runs what: the first that serves a model, and then a refit of what it declined."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Engine, ModelGroup, RunContext

Declined = list[tuple[list[Candidate], Ints]]
"""Models, with the folds that they all lack. Refitted together, they share preprocessing."""


def first_serving(
    engines: Sequence[Engine], context: RunContext, candidates: Sequence[Candidate]
) -> Iterator[tuple[Engine, ModelGroup]]:
    for engine in engines:
        for group in engine.plan(context, candidates) if candidates else ():
            yield engine, group
            candidates = [each for each in candidates if each not in group.candidates]


def declined_folds(answers: Mapping[Candidate, Iterable[Predictions]], attempted: Ints) -> Declined:
    """`answers` has every model that has not failed, with whatever predictions it got."""
    by_folds: dict[bytes, list[Candidate]] = defaultdict(list)
    for candidate, parts in answers.items():
        lacking = np.ones(len(attempted), dtype=np.bool_)
        for part in parts:
            lacking[np.searchsorted(attempted, part.folds)] = False
        if lacking.any():
            by_folds[lacking.tobytes()].append(candidate)
    return [(group, attempted[np.frombuffer(key, np.bool_)]) for key, group in by_folds.items()]

"""Turning the engines' bundles into lanes."""

from collections.abc import Sequence

from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import Engine, RunContext
from tenfold.evaluation.engines.registry import assign
from tenfold.queue.work import PendingWork


def lanes_for(
    work: RunContext,
    candidates: Sequence[Candidate],
    spans: list[list[int]],
    engines: Sequence[Engine] | None = None,
) -> list[PendingWork]:
    return [
        PendingWork(
            engine.name, [each.index for each in bundle.candidates], spans, bundle.folds_per_unit
        )
        for engine, bundle in assign(work, candidates, engines)
    ]

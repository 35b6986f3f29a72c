"""Turning the engines' bundles into lanes."""

from collections.abc import Sequence

from tenfold.evaluation.candidates import Candidate
from tenfold.evaluation.engines.base import Engine, Work
from tenfold.evaluation.engines.registry import assign
from tenfold.jobs.lanes import Lane


def lanes_for(
    work: Work,
    candidates: Sequence[Candidate],
    spans: list[list[int]],
    engines: Sequence[Engine] | None = None,
) -> list[Lane]:
    return [
        Lane(engine.name, [each.index for each in bundle.candidates], spans, bundle.folds_per_unit)
        for engine, bundle in assign(work, candidates, engines)
    ]

"""The engines, in the order in which they are offered a job's models."""

from collections.abc import Iterator, Sequence

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.errors import warn_on_error
from tenfold.evaluation.engines.base import Batch, Engine, Failure, ModelGroup, RunContext
from tenfold.evaluation.engines.bayes import BayesEngine
from tenfold.evaluation.engines.linear.engine import LinearEngine
from tenfold.evaluation.engines.neighbours.engine import NeighboursEngine
from tenfold.evaluation.engines.prefixes import PrefixEngine
from tenfold.evaluation.engines.refit import RefitEngine
from tenfold.evaluation.engines.tuning import TuningEngine


class _Dispensable(Engine):
    """An engine that only saves time: where it raises, its models or folds are refitted."""

    def __init__(self, engine: Engine) -> None:
        self.name, self._engine = engine.name, engine

    def plan(self, work: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        with warn_on_error(f"The {self.name} engine"):
            return self._engine.plan(work, candidates)
        return []

    def run(
        self, work: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch | Failure]:
        with warn_on_error(f"The {self.name} engine"):
            yield from self._engine.run(work, candidates, folds)


_FAST = (LinearEngine(), BayesEngine(), NeighboursEngine(), PrefixEngine())
UNTUNED = (*map(_Dispensable, _FAST), RefitEngine())
ENGINES: tuple[Engine, ...] = (TuningEngine(UNTUNED), *UNTUNED)


def engine_named(name: str) -> Engine:
    return next(engine for engine in ENGINES if engine.name == name)


def assign(
    work: RunContext, candidates: Sequence[Candidate], engines: Sequence[Engine] | None = None
) -> Iterator[tuple[Engine, ModelGroup]]:
    """Give each candidate to the first engine that serves it."""
    for engine in engines or ENGINES:
        for bundle in engine.plan(work, candidates) if candidates else ():
            yield engine, bundle
            candidates = [each for each in candidates if each not in bundle.candidates]

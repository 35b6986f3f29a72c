"""The engines, in the order in which they are offered a job's models."""

from collections.abc import Iterator, Sequence

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.errors import warn_on_error
from tenfold.evaluation.engines.base import Batch, Engine, Failure, ModelGroup, RunContext
from tenfold.evaluation.engines.bayes import BayesEngine
from tenfold.evaluation.engines.fallback import Declined, first_serving
from tenfold.evaluation.engines.fitting import by_columns
from tenfold.evaluation.engines.kernels.engine import KernelEngine
from tenfold.evaluation.engines.linear.engine import LinearEngine
from tenfold.evaluation.engines.logistic.engine import LogisticEngine
from tenfold.evaluation.engines.neighbours.engine import NeighboursEngine
from tenfold.evaluation.engines.one_form import InOneForm
from tenfold.evaluation.engines.prefixes import PrefixEngine
from tenfold.evaluation.engines.quick.learner import QuickLearner
from tenfold.evaluation.engines.refit import RefitEngine
from tenfold.evaluation.engines.tuning import TuningEngine
from tenfold.evaluation.learners.training_rows import changes_training_rows


class _Optional(Engine):
    """An engine that only saves time: where it raises, its models or folds are refitted."""

    def __init__(self, engine: Engine) -> None:
        self.name, self._engine = engine.name, engine

    def plan(self, context: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        with warn_on_error(f"The {self.name} engine"):
            candidates = [each for each in candidates if not changes_training_rows(each.spec)]
            # It makes no fitted model that a collector could be given.
            return [
                group
                for alike in ([] if context.collect else by_columns(candidates))
                for group in self._engine.plan(context.for_model(alike[0]), alike)
            ]
        return []

    def run(
        self, context: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch | Failure]:
        with warn_on_error(f"The {self.name} engine"):
            for alike in by_columns(candidates):
                # Shared steps are held for one fold at a time.
                for some in folds[:, None] if context.shared_steps else [folds]:
                    yield from self._engine.run(context.for_model(alike[0]), alike, some)


_FAST = (
    LinearEngine(),
    BayesEngine(),
    NeighboursEngine(),
    LogisticEngine(),
    KernelEngine(),
    PrefixEngine(),
)
REFIT = InOneForm(RefitEngine(QuickLearner))
UNTUNED = (*(InOneForm(_Optional(each)) for each in _FAST), REFIT)
TUNING = TuningEngine(UNTUNED)
ENGINES: tuple[Engine, ...] = (TUNING, *UNTUNED)


def engine_named(name: str) -> Engine:
    return next(engine for engine in ENGINES if engine.name == name)


def assign(
    context: RunContext, candidates: Sequence[Candidate], engines: Sequence[Engine] | None = None
) -> Iterator[tuple[Engine, ModelGroup]]:
    """Give each candidate to the first engine that serves it."""
    return first_serving(engines or ENGINES, context, candidates)


def reassign(
    context: RunContext, engine: str, declined: Declined
) -> Iterator[tuple[Engine, ModelGroup, Ints]]:
    """Who runs the folds that `engine` declined: refit, unless they were stored predictions."""
    assert not (declined and engine in (REFIT.name, TUNING.name)), f"{engine} may not decline"
    engines = [REFIT] if any(each.name == engine for each in ENGINES) else ENGINES
    for candidates, folds in declined:
        for successor, group in first_serving(engines, context, candidates):
            yield successor, group, folds

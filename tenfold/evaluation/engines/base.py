"""The interface of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pydantic import JsonValue

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.candidates import Candidate, own_data
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.quick.steps import SharedSteps
from tenfold.evaluation.learners.learner import FittedModel
from tenfold.spec.base import Params

MAX_GROUP_SIZE = 32
"""Of models that each need a fit of their own."""

Collect = Callable[[FittedModel, Data, Ints], JsonValue]
"""Called with a fold's fitted model, the run's data, and the fold's test rows."""


@dataclass(frozen=True)
class RunContext:
    """What all the models of a job have in common."""

    data: Data
    folds: Folds
    metrics: Sequence[str] = ()
    seed: int = 0
    train_scores: bool = False
    slots: int = 1
    """How many units the deployment can run at once."""
    threads: int = 1
    """Cores that this unit may use, but only where the count cannot change a number."""
    collect: Collect | None = None
    """If set, only engines that make a fitted model for each fold may serve the run."""
    shared_steps: SharedSteps | None = None
    """Set while models that begin with the same steps are run fold by fold."""
    spare_bytes: int = 2**28
    """Memory that an engine may use beyond a refit's, but only where it cannot change a number."""

    def for_model(self, candidate: Candidate) -> "RunContext":
        """With only that model's own columns."""
        data = own_data(candidate.spec, self.data)
        return self if data is self.data else replace(self, data=data)


@dataclass(frozen=True)
class ModelGroup:
    """Models that share work, and so run in the same units."""

    candidates: Sequence[Candidate]
    folds_per_unit: int | None = None
    """None: the dispatcher packs folds by their measured time, and may stop a run between folds."""


@dataclass(frozen=True)
class Batch:
    """One model's predictions for one or more folds."""

    candidate: Candidate
    test: Predictions
    fit_seconds: Floats
    """For each fold. Shared work is spread evenly."""
    train: Predictions | None = None
    """The same folds' training rows, when `RunContext.train_scores` is set."""
    chosen_params: Sequence[Params] | None = None
    rounds: Sequence[int | None] | None = None
    """With early stopping: the boosting rounds that each fold kept."""
    warnings: Sequence[str] = ()
    """Each as `Category: message`."""
    collected: Sequence[JsonValue] | None = None
    """What `RunContext.collect` returned, for each fold."""
    own_seconds: float = 0.0
    """The time spent on this model alone, over all these folds. Above 0, a fold of its group may
    be divided between units, each of which repeats the shared work."""


@dataclass(frozen=True)
class Failure:
    """A fold on which a model raised. The model gets no score."""

    candidate: Candidate
    fold: int
    message: str


class Engine(ABC):
    """Returns what refitting on each training fold would return, or declines the fold."""

    name: str

    @abstractmethod
    def plan(self, context: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        """Groups of the candidates that it serves. The rest go to the next engine."""

    @abstractmethod
    def run(
        self, context: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch | Failure]:
        """Run some of one group's candidates on these folds, which ascend.

        A fold for which it yields nothing is declined, and is refitted.
        """

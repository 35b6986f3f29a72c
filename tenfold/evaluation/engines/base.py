"""The interface of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tenfold.evaluation.arrays import Floats, Ints
from tenfold.evaluation.candidates import Candidate
from tenfold.evaluation.data import Data
from tenfold.evaluation.folds import Folds
from tenfold.evaluation.predictions import Predictions
from tenfold.spec.base import Params


@dataclass(frozen=True)
class Work:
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


@dataclass(frozen=True)
class Bundle:
    """Models that share work, and so travel together."""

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
    """The same folds' training rows, when `Work.train_scores` is set."""
    chosen_params: Sequence[Params] | None = None
    warnings: Sequence[str] = ()
    """Each as `Category: message`."""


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
    def plan(self, work: Work, candidates: Sequence[Candidate]) -> list[Bundle]:
        """Bundles of the candidates that it serves. The rest go to the next engine."""

    @abstractmethod
    def run(
        self, work: Work, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch | Failure]:
        """Run some of one bundle's candidates on these folds, which ascend.

        A fold for which it yields nothing is declined, and is refitted.
        """

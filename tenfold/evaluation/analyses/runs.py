"""A run: some of a job's models, fitted on each fold of a view of its data."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from pydantic import JsonValue

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.learners.learner import FittedModel
from tenfold.evaluation.validation.auto_split.choosing import SplitChoice
from tenfold.spec.base import Params, Spec
from tenfold.spec.cv import TimeSeries
from tenfold.spec.request import JobRequest


class PreparedJob(Protocol):
    """A job whose defaults are filled in and whose folds are made."""

    @property
    def request(self) -> JobRequest: ...

    @property
    def candidates(self) -> list[Candidate]: ...

    @property
    def table(self) -> Any:
        """The snapshot, as an Arrow table."""

    @property
    def all_data(self) -> Data:
        """Every row that has a target, those of the final test too."""

    @property
    def final_test(self) -> Folds | None:
        """One split of `all_data`."""

    @property
    def data(self) -> Data:
        """The rows that are cross-validated, which `folds` index."""

    @property
    def folds(self) -> Folds: ...

    @property
    def split_choice(self) -> SplitChoice: ...


def follows_time(job: PreparedJob) -> bool:
    return job.data.time is not None or isinstance(job.request.cv, TimeSeries)


class _Portable(Spec):
    """Goes to the workers as its class's name and its fields, so nothing is pickled.

    Queued units hold that name: to rename a released class, migrate them.
    """

    _classes: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        assert cls._classes.setdefault(cls.__name__, cls) is cls, f"two are named {cls.__name__}"

    def pack(self) -> Params:
        return {type(self).__name__: self.model_dump(mode="json")}

    @classmethod
    def unpack(cls, packed: Params) -> Self:
        ((name, fields),) = packed.items()
        unpacked: Self = cls._classes[name].model_validate(fields)
        return unpacked


class View(_Portable):
    """The rows and folds of a run: the job's own, unless a subclass changes them."""

    scores_training: ClassVar[bool] = False
    """Whether its runs keep `training_scores`. They then cannot have a collector."""

    def apply(self, job: PreparedJob) -> tuple[Data, Folds]:
        """Every worker calls this, so anything random must come from a seed."""
        return job.data, job.folds


class Computation(View, ABC):
    """For work that is not one fit a fold: numbered parts, each of which gives JSON for a model.

    Parts are queued, retried and reused as folds are. `collected()` gives their values.
    """

    parts: int

    def apply(self, job: PreparedJob) -> tuple[Data, Folds]:
        return job.data, _Parts(len(job.data), self.parts)

    def parts_at_once(self, job: PreparedJob, candidate: Candidate) -> int | None:
        """For parts that share work. None: one at a time, packed into units by their time."""
        return None

    @abstractmethod
    def compute(self, job: PreparedJob, candidate: Candidate, parts: Ints) -> list[JsonValue]: ...


@dataclass
class _Parts(Folds):
    """Placeholders that number a computation's parts. Each tests the first row."""

    n_rows: int
    count: int
    trains_on_rest: bool = True

    def split(self, fold: int) -> tuple[Ints, Ints]:
        return np.arange(1, self.n_rows), np.arange(1)

    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        return np.zeros_like(folds), np.arange(len(folds) + 1)

    def train_sizes(self, folds: Ints) -> Ints:
        return np.full_like(folds, self.n_rows - 1)


class Collector(_Portable, ABC):
    """Takes what an analysis needs from each fitted model, before the model is let go."""

    @abstractmethod
    def collect(self, model: FittedModel, data: Data, test_rows: Ints) -> JsonValue: ...

    def checked(self, model: FittedModel, data: Data, test_rows: Ints) -> JsonValue:
        collected = self.collect(model, data, test_rows)
        try:
            json.dumps(collected)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}.collect must return JSON. {error}") from None
        return collected


@dataclass(frozen=True)
class Run:
    name: str
    """Unique within its analysis. The job stores it as `KEY/name`."""
    candidates: Sequence[Candidate]
    """From the job's own, unchanged."""
    view: View = field(default_factory=View)
    collector: Collector | None = None
    folds: Ints | None = None
    """For a round of a race: the folds that it adds to the run. Default: all of them."""

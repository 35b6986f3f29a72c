"""What a fit process answers. Light to import, as the worker's own process needs it."""

from dataclasses import dataclass, field
from typing import Any

from tenfold.queue.pace import Pace
from tenfold.queue.work import PendingWork, RunRef
from tenfold.spec.problem import Problem
from tenfold.storage.job_ref import JobRef, StoredOutput


@dataclass(frozen=True)
class NewRun:
    """A run that an analysis has asked for."""

    ref: RunRef
    folds: int
    reuse_keys: dict[int, str]
    """For each of its models, a hash of all that decides the predictions."""
    spans: list[list[int]]
    """The folds to run now: all of them, unless this is a round of a race."""
    folds_before: int = 0
    """How many its models have run in earlier rounds."""

    @property
    def folds_now(self) -> int:
        return sum(stop - start for start, stop in self.spans)


@dataclass(frozen=True)
class Prepared:
    job: JobRef
    """With its request resolved."""
    versions: dict[str, str]
    folds: int
    names: list[str]
    runs: list[NewRun]


@dataclass(frozen=True)
class UnitOutput:
    outputs: list[StoredOutput] = field(default_factory=list)
    fold_rows: dict[str, list[Any]] = field(default_factory=dict)
    """Columns of the `folds` table, with JSON already written as text."""
    errors: dict[int, Problem] = field(default_factory=dict)
    remaining: PendingWork | None = None
    """Folds that it had no time for."""
    declined: list[PendingWork] = field(default_factory=list)
    pace: Pace | None = None

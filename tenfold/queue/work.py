"""The work that a job has still to do, and one attempt at a unit of it."""

from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any, Literal, Self

from tenfold.spec.base import Params
from tenfold.spec.job import CROSS_VALIDATION
from tenfold.storage.job_ref import JobRef

REUSE = "reuse"
EXTERNAL = "external"


@dataclass(frozen=True)
class RunRef:
    """Names a run, and holds its view and collector as JSON, for a fit process to make again."""

    name: str = CROSS_VALIDATION
    view: Params | None = None
    collector: Params | None = None


@dataclass(frozen=True)
class PendingWork:
    """Some models of a run, times some of its folds, for one engine. Units are cut from it."""

    engine: str
    models: list[int]
    spans: list[list[int]]
    """Fold numbers as ascending [start, stop) pairs, so that millions are never listed."""
    folds_per_unit: int | None = None
    """None: pack folds by their measured time."""
    sources: list[tuple[int, int, list[str]]] | None = None
    """For stored predictions: a model, its number in the files, and the files."""
    run: RunRef = field(default_factory=RunRef)

    @property
    def size(self) -> int:
        return sum(stop - start for start, stop in self.spans)

    def cut(self, size: int) -> tuple[Self, Self]:
        """The first `size` folds, and the rest."""
        head, tail = [], []
        for start, stop in self.spans:
            middle = min(stop, start + size)
            size -= middle - start
            if start < middle:
                head.append([start, middle])
            if middle < stop:
                tail.append([middle, stop])
        return replace(self, spans=head), replace(self, spans=tail)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"run": vars(self.run)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), run=RunRef(**stored["run"]))


@dataclass(frozen=True)
class Claim:
    """One attempt at one unit."""

    unit: int
    attempt: int
    kind: Literal["prepare", "run", "advance"]
    job: JobRef
    work: PendingWork | None
    """What a `run` unit is to do."""
    slots: int
    """How many units its pool can run at once."""
    threads: int
    """Cores that this unit may use."""
    pool: str
    versions: dict[str, str] | None
    """Those that the job reports, once it has been prepared."""
    out_of_time: bool = False
    """Whether the job must report what it has, and start no more runs."""
    claimed_at: float = field(default_factory=monotonic)

    @property
    def seconds_held(self) -> float:
        return monotonic() - self.claimed_at

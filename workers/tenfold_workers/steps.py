"""What a worker can ask its fit process to do, and the type of each answer.

A step imports its code only when it runs, so the worker's own process loads no scikit-learn.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from tenfold.automation.gates.references import Evidence
from tenfold.evaluation.estimators.installed import check_unchanged
from tenfold.execution.messages import NewRun, Prepared, UnitOutput
from tenfold.queue.work import Claim, PendingWork
from tenfold.spec.dataset import DatasetRef, Snapshot
from tenfold.spec.gate import GateVerdict
from tenfold.spec.installation import Installation
from tenfold.spec.job import Outcome
from tenfold.spec.precedent import Precedent
from tenfold.storage.job_ref import JobRef, StoredModel, StoredRuns

if TYPE_CHECKING:
    from tenfold.execution.workspace import Workspace

Returned = TypeVar("Returned")


class ProcessStep(ABC, Generic[Returned]):
    @abstractmethod
    def run(self, workspace: "Workspace") -> Returned: ...


@dataclass(frozen=True)
class Describe(ProcessStep[Installation]):
    def run(self, workspace: "Workspace") -> Installation:
        from tenfold.evaluation.validation.installation import loaded_installation

        return loaded_installation()


@dataclass(frozen=True)
class TakeSnapshot(ProcessStep[Snapshot]):
    source: DatasetRef

    def run(self, workspace: "Workspace") -> Snapshot:
        from tenfold.datasets.snapshots import snapshot_source

        return snapshot_source(self.source, workspace.store, workspace.settings)


@dataclass(frozen=True)
class Prepare(ProcessStep[Prepared]):
    job: JobRef
    precedent: Precedent | None

    def run(self, workspace: "Workspace") -> Prepared:
        from tenfold.execution.prepare import prepare

        return prepare(workspace, self.job, self.precedent)


@dataclass(frozen=True)
class PrepareAgain(ProcessStep[Prepared]):
    job: JobRef

    def run(self, workspace: "Workspace") -> Prepared:
        from tenfold.execution.prepare import prepare_again

        return prepare_again(workspace, self.job)


@dataclass(frozen=True)
class PlanRuns(ProcessStep[list[PendingWork]]):
    job: JobRef
    runs: list[NewRun]
    reusable: dict[str, StoredModel]
    slots: int

    def run(self, workspace: "Workspace") -> list[PendingWork]:
        from tenfold.execution.plan import plan

        job = workspace.open(self.job)
        return [work for run in self.runs for work in plan(job, run, self.reusable, self.slots)]


@dataclass(frozen=True)
class RunUnit(ProcessStep[UnitOutput]):
    claim: Claim

    def run(self, workspace: "Workspace") -> UnitOutput:
        from tenfold.execution.run import run

        check_unchanged(self.claim.versions or {})
        return run(workspace, self.claim)


@dataclass(frozen=True)
class Advance(ProcessStep[list[NewRun] | Outcome]):
    job: JobRef
    stored: StoredRuns
    out_of_time: bool = False

    def run(self, workspace: "Workspace") -> list[NewRun] | Outcome:
        from tenfold.execution.advance import advance

        return advance(workspace, self.job, self.stored, self.out_of_time)


@dataclass(frozen=True)
class JudgeGate(ProcessStep[GateVerdict]):
    job: JobRef
    outcome: Outcome
    stored: StoredRuns
    evidence: Evidence

    def run(self, workspace: "Workspace") -> GateVerdict:
        from tenfold.automation.gates.verdict import Judge

        job = workspace.open(self.job)
        workspace.close(self.job)
        return Judge(job, self.outcome, self.stored, self.evidence).verdict()

"""What a plot of the history needs to know of each job, beyond its scores."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pydantic import BaseModel
from sqlalchemy import select

from tenfold.db.deployment import Deployment
from tenfold.db.tables import history, jobs
from tenfold.spec.gate import GateCheck, GateVerdict

MOST_GATES_READ = 200
"""Each takes reading a whole outcome."""


@dataclass(frozen=True)
class RunFacts:
    target: str | None
    failed_checks: Sequence[GateCheck] = ()
    """Given for the latest `MOST_GATES_READ` jobs that ran to the end and failed their gate."""


class _Gated(BaseModel):
    gate: GateVerdict


def run_facts(
    deployment: Deployment, project: str, job_ids: Collection[str]
) -> dict[str, RunFacts]:
    asked = select(jobs.c.id, history.c.target).join_from(jobs, history)
    asked = asked.where(jobs.c.project == project, jobs.c.id.in_(job_ids))
    failed = asked.where(history.c.gate_passed.is_(False), jobs.c.status == "succeeded")
    failed = failed.add_columns(jobs.c.outcome).order_by(history.c.finished.desc())
    with deployment.database.reading() as connection:
        facts = {job.id: RunFacts(job.target) for job in connection.execute(asked)}
        for job in connection.execute(failed.limit(MOST_GATES_READ)):
            checks = _Gated.model_validate_json(job.outcome).gate.checks
            facts[job.id] = RunFacts(job.target, [each for each in checks if not each.passed])
    return facts

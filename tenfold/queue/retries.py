"""What follows an attempt that gave no answer.

Each cause has a cost, and a unit may spend `RETRY_BUDGET`: that is 3 tries at a fault of its own,
and 12 at one that probably came from outside.
"""

from dataclasses import dataclass, replace
from typing import Self

from sqlalchemy import Connection, delete, update

from tenfold.db.columns import Clock
from tenfold.db.database import Record
from tenfold.db.deployment import announce
from tenfold.db.tables import run_models, units
from tenfold.queue.dispatch import dispatch, queue_unit
from tenfold.queue.work import PendingWork
from tenfold.spec.problem import Problem, TenfoldError

RETRY_BUDGET = 12
COST_TO_SEPARATE = 3
"""From here on, the models that share a unit are tried one by one."""


@dataclass(frozen=True)
class RetryCause:
    code: str
    detail: str
    cost: int
    back_off: bool = False

    @classmethod
    def own_fault(cls, code: str, detail: str) -> Self:
        return cls(code, detail, cost=RETRY_BUDGET // 3)


SHUTDOWN = RetryCause("shutdown", "The worker was asked to stop.", cost=0)
WORKER_LOST = RetryCause(
    "worker_lost", "The worker stopped answering: killed, frozen or out of memory.", cost=1
)
DATABASE_REFUSED = RetryCause(
    "database_error", "The database refused the results; its log says why.", 1, back_off=True
)


def retry(connection: Connection, unit: Record, cause: RetryCause, slots: int) -> Problem | None:
    """Queue the unit again or, when it has had its tries, fail its models.

    A unit that has no models stood for its whole job: then this returns what the job must fail of.
    """
    spent = unit.retry_cost + cause.cost
    work = unit.work and PendingWork.from_json(unit.work)
    this_unit = units.c.id == unit.id
    if spent >= RETRY_BUDGET:
        connection.execute(delete(units).where(this_unit))
        detail = f"{cause.detail} It was tried {unit.attempt} times."
        problem = TenfoldError(cause.code, detail, status=500).problem
        if not work:
            return problem
        fail_models(connection, unit.job, work.run.name, dict.fromkeys(work.models, problem))
        dispatch(connection, unit.job, slots)
    elif work and len(work.models) > 1 and spent >= COST_TO_SEPARATE and not cause.back_off:
        # One model may be to blame, so each goes on alone.
        connection.execute(delete(units).where(this_unit))
        for model in work.models:
            alone = replace(work, models=[model]).to_json()
            queue_unit(
                connection, unit.job, "run", work=alone, retry_cost=spent, attempt=unit.attempt
            )
    else:
        delay = min(2**unit.retry_cost, 30) if cause.back_off else 0
        again = {"state": "queued", "retry_cost": spent, "due": Clock() + delay}
        connection.execute(update(units).where(this_unit).values(again))
        if not delay:
            announce(connection, unit.job)
    return None


def fail_models(connection: Connection, job: int, run: str, errors: dict[int, Problem]) -> None:
    for model, problem in errors.items():
        unfailed = update(run_models).filter_by(job=job, run=run, model=model)
        connection.execute(
            unfailed.where(run_models.c.error.is_(None)).values(error=problem.model_dump())
        )

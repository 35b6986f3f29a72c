"""Why an attempt gave no answer, and how much that counts against its unit.

A unit gets 3 tries at a fault of its own, and 12 at one that probably came from outside.
"""

from dataclasses import dataclass
from typing import Self

STRIKES_ALLOWED = 12
STRIKES_TO_PART = 3
"""From here on, the models that share a unit are tried one by one."""


@dataclass(frozen=True)
class RetryCause:
    code: str
    cause: str
    strikes: int
    back_off: bool = False

    @classmethod
    def own_fault(cls, code: str, cause: str) -> Self:
        return cls(code, cause, strikes=STRIKES_ALLOWED // 3)


SHUTDOWN = RetryCause("shutdown", "The worker was asked to stop.", strikes=0)
WORKER_LOST = RetryCause(
    "worker_lost", "The worker stopped answering: killed, frozen or out of memory.", strikes=1
)
DATABASE_REFUSED = RetryCause(
    "database_error", "The database refused the results; its log says why.", 1, back_off=True
)

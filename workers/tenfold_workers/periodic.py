"""Periodic tasks. Every API and worker process runs them, and any number may at once."""

from collections.abc import Callable
from functools import partial
from threading import Event, Thread

import structlog

from tenfold.automation.webhooks.outbox import deliver_due
from tenfold.db.database import OUTAGES
from tenfold.db.deployment import Deployment
from tenfold.jobs.sweeper import sweep
from tenfold.jobs.tidying import tidy
from tenfold.schedules.runs import start_due
from tenfold.spec.problem import TenfoldError

TASKS: list[tuple[float, Callable[[Deployment], object]]] = [
    (0.5, sweep),
    (0.5, start_due),
    (0.25, deliver_due),
    (10, tidy),
]
log = structlog.get_logger()


def every(seconds: float, action: Callable[[], object], until: Event) -> Thread:
    def repeat() -> None:
        while not until.wait(seconds):
            try:
                action()
            except TenfoldError as error:
                log.warning("chore_postponed", error=error.problem.code, detail=str(error))
            except OUTAGES as error:
                log.warning("chore_postponed", error=type(error).__name__)
            except Exception:
                log.exception("chore_failed")

    thread = Thread(target=repeat, daemon=True)
    thread.start()
    return thread


def start_periodic_tasks(deployment: Deployment, until: Event) -> None:
    for seconds, task in TASKS:
        every(seconds, partial(task, deployment), until)

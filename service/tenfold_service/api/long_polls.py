"""Long polls. One query serves them all, so a waiter holds neither a thread nor a connection."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import sleep

from tenfold.db.database import OUTAGES
from tenfold.db.deployment import Deployment
from tenfold.jobs.documents import still_running

# The database notifies when a job ends. A periodic check catches a deleted job.
RECHECK_SECONDS = 0.25


class LongPolls:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._waiters: dict[asyncio.Event, tuple[str, asyncio.AbstractEventLoop]] = {}
        self._closed = False

    @contextmanager
    def following(self, job_id: str) -> Iterator[asyncio.Event]:
        """An event that is set when the job ends. Look at the job only once inside."""
        ended = asyncio.Event()
        self._waiters[ended] = job_id, asyncio.get_running_loop()
        if self._closed:
            ended.set()
        try:
            yield ended
        finally:
            del self._waiters[ended]

    def watch(self) -> None:
        """Runs in a thread of its own, until `close`."""
        while not self._closed:
            with suppress(*OUTAGES):
                for _ in self._deployment.database.notifications(RECHECK_SECONDS):
                    if self._closed:
                        return
                    self._wake_ended()
            sleep(RECHECK_SECONDS)

    def close(self) -> None:
        """Answers every waiter now."""
        self._closed = True
        self._wake_ended()

    def _wake_ended(self) -> None:
        waiters = self._waiters.copy()
        running = {job_id for job_id, _ in waiters.values() if not self._closed}
        running = running and still_running(self._deployment, running)
        for ended, (job_id, loop) in waiters.items():
            if job_id not in running:
                loop.call_soon_threadsafe(ended.set)

"""Long polls. One query serves them all, so a waiter holds neither a thread nor a connection."""

import asyncio
from contextlib import suppress
from time import monotonic

from tenfold.jobs.database import OUTAGES
from tenfold.jobs.deployment import Deployment
from tenfold.jobs.documents import still_running

# Looking costs a little, so it slows down as waits grow: by this share of the newest one's age.
DELAY_SHARE = 0.02
SHORTEST_DELAY, LONGEST_DELAY = 0.004, 0.2
DELAY_PER_JOB = 0.00005


class Waiting:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._waiters: dict[asyncio.Event, str] = {}
        self._newest = 0.0
        self._arrived = asyncio.Event()
        self._watcher: asyncio.Task[None] | None = None
        self.closing = False
        """Set it, and every waiter is answered now."""

    async def until_ended(self, job_id: str, seconds: float) -> None:
        ended = asyncio.Event()
        self._waiters[ended], self._newest = job_id, monotonic()
        self._arrived.set()
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            await _at_most(seconds, ended)
        finally:
            del self._waiters[ended]

    async def _watch(self) -> None:
        while self._waiters:
            await asyncio.sleep(SHORTEST_DELAY + DELAY_PER_JOB * len(set(self._waiters.values())))
            self._arrived.clear()
            waiters = dict(self._waiters)
            with suppress(*OUTAGES):
                running = await asyncio.to_thread(self._running, set(waiters.values()))
                for ended, job_id in waiters.items():
                    if job_id not in running:
                        ended.set()
            await _at_most(
                min(DELAY_SHARE * (monotonic() - self._newest), LONGEST_DELAY), self._arrived
            )

    def _running(self, job_ids: set[str]) -> set[str]:
        return set() if self.closing else still_running(self._deployment, job_ids)


async def _at_most(seconds: float, event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()

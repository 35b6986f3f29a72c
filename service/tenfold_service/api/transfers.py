"""Places for uploads and downloads, each of which holds files and a buffer."""

from asyncio import TimerHandle, get_running_loop
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio import CancelScope, Semaphore

from tenfold.spec.problem import TenfoldError

IN_ALL = 32
FOR_A_PROJECT = 16


class _Line:
    """A request waits its turn for as long as those ahead of it keep finishing."""

    def __init__(self, places: int, wait_seconds: float) -> None:
        self._free, self._wait_seconds = Semaphore(places, fast_acquire=True), wait_seconds
        self._finished = 0

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        timer: TimerHandle

        def look(finished_before: int) -> None:
            nonlocal timer
            if self._finished == finished_before:
                waiting.cancel()
            else:
                timer = loop.call_later(self._wait_seconds, look, self._finished)

        loop = get_running_loop()
        timer = loop.call_later(self._wait_seconds, look, self._finished)
        with CancelScope() as waiting:
            try:
                await self._free.acquire()
            finally:
                timer.cancel()
        if waiting.cancelled_caught:
            detail = (
                f"Too many transfers are under way: the limit is {FOR_A_PROJECT} for a "
                f"project, and {IN_ALL} in all. Try again shortly."
            )
            raise TenfoldError("too_many_transfers", detail, status=429)
        try:
            yield
            self._finished += 1
        finally:
            self._free.release()


class Transfers:
    def __init__(self, wait_seconds: float) -> None:
        self._in_all = _Line(IN_ALL, wait_seconds)
        self._by_project = defaultdict[str, _Line](lambda: _Line(FOR_A_PROJECT, wait_seconds))

    @asynccontextmanager
    async def place(self, project: str) -> AsyncIterator[None]:
        """A request that waits for one holds only its connection."""
        async with self._by_project[project].place(), self._in_all.place():
            yield

"""Places for uploads and downloads, each of which holds files and a buffer."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from anyio import Semaphore, move_on_after

from tenfold.spec.problem import TenfoldError

IN_ALL = 32
FOR_A_PROJECT = 16


class Transfers:
    def __init__(self, wait_seconds: float) -> None:
        self._wait_seconds = wait_seconds
        self._in_all = Semaphore(IN_ALL)
        self._by_project = defaultdict[str, Semaphore](lambda: Semaphore(FOR_A_PROJECT))

    @asynccontextmanager
    async def place(self, project: str) -> AsyncIterator[None]:
        """A request that waits for one holds only its connection."""
        async with AsyncExitStack() as stack:
            with move_on_after(self._wait_seconds) as waiting:
                await stack.enter_async_context(self._by_project[project])
                await stack.enter_async_context(self._in_all)
            if waiting.cancelled_caught:
                detail = (
                    f"Too many transfers are under way: the limit is {FOR_A_PROJECT} for a "
                    f"project, and {IN_ALL} in all. Try again shortly."
                )
                raise TenfoldError("too_many_transfers", detail, status=429)
            yield

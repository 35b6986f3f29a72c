"""What the routes share: the deployment, and pools that keep slow work from delaying polls."""

from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from time import monotonic
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from tenfold.db.deployment import Deployment
from tenfold.spec.problem import TenfoldError
from tenfold_service.api.waiting import Waiting
from tenfold_workers.broker import Broker


class RateLimit:
    """A token bucket that holds one second's requests."""

    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._buckets: dict[str, tuple[float, float]] = {}

    def spend(self, project: str) -> None:
        moment = monotonic()
        tokens, counted_at = self._buckets.get(project, (self._per_second, moment))
        tokens = min(self._per_second, tokens + (moment - counted_at) * self._per_second)
        if tokens < 1:
            detail = f"The limit is {self._per_second:,} requests a second. Slow down, or use wait."
            raise TenfoldError("rate_limited", detail, status=429)
        self._buckets[project] = (tokens - 1, moment)


Answer = TypeVar("Answer")


class Pool:
    def __init__(self, threads: int) -> None:
        self._limiter = CapacityLimiter(threads)

    async def __call__(self, action: Callable[..., Answer], *arguments: object) -> Answer:
        return await to_thread.run_sync(action, *arguments, limiter=self._limiter)

    async def iterate(self, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
        """Holds a thread only while a chunk is made, so a slow reader blocks no one."""
        while (chunk := await self(next, chunks, None)) is not None:
            yield chunk


@dataclass
class Service:
    deployment: Deployment
    broker: Broker
    reads: Pool = field(default_factory=lambda: Pool(4))
    """Queries for one thing."""
    writes: Pool = field(default_factory=lambda: Pool(4))
    """Submissions and other changes."""
    uploads: Pool = field(default_factory=lambda: Pool(2))
    heavy: Pool = field(default_factory=lambda: Pool(2))
    """Exports and diagnostics."""
    lists: Pool = field(default_factory=lambda: Pool(2))

    def __post_init__(self) -> None:
        self.waiting = Waiting(self.deployment)
        self.rate_limit = RateLimit(self.deployment.settings.max_requests_per_second)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]

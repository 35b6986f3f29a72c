"""What the routes share: the deployment, and pools that keep slow work from delaying polls."""

from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from tenfold.db.deployment import Deployment
from tenfold.spec.problem import TenfoldError
from tenfold_service.api.long_polls import LongPolls
from tenfold_service.api.transfers import Transfers
from tenfold_workers.broker import Broker
from tenfold_workers.table_processes import TableProcesses


class RateLimit:
    """Limits each project's requests in this process: a token bucket that holds one second's."""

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


T = TypeVar("T")


class Pool:
    """Calls blocking functions in a bounded number of threads, each with `first` arguments."""

    def __init__(self, threads: CapacityLimiter, *first: object) -> None:
        self._threads, self._first = threads, first

    async def __call__(self, action: Callable[..., T], *arguments: object) -> T:
        arguments = *self._first, *arguments
        return await to_thread.run_sync(action, *arguments, limiter=self._threads)

    def passing(self, *first: object) -> "Pool":
        return Pool(self._threads, *first)


class Service:
    def __init__(self, deployment: Deployment, broker: Broker) -> None:
        self.table_processes = TableProcesses(deployment.settings)
        self.deployment = replace(deployment, isolate=self.table_processes.call)
        self.broker = broker
        self.reads = Pool(CapacityLimiter(4))  # Queries for one thing.
        self.writes = Pool(CapacityLimiter(4))  # Submissions and other changes.
        self.health = Pool(CapacityLimiter(2))
        self.cancels = Pool(CapacityLimiter(2))  # Also pausing, which frees no file either.
        self.deletes = Pool(CapacityLimiter(2))
        self.uploads = Pool(CapacityLimiter(2))
        self.heavy = Pool(CapacityLimiter(2))  # Exports and diagnostics.
        self.lists = Pool(CapacityLimiter(2))
        # An upload that has wholly arrived cannot stall, so it never waits behind those that can.
        self.arrived, self.arriving, self.downloads, self.large_requests = (
            Transfers(deployment.settings.transfer_timeout_seconds) for _ in range(4)
        )
        self.long_polls = LongPolls(deployment)
        self.rate_limit = RateLimit(deployment.settings.max_requests_per_second)


class Project:
    """The caller's project. Its pools call `action(deployment, project's name, ...)`."""

    def __init__(self, service: Service, name: str) -> None:
        self.service, self.name = service, name
        pools = service.reads, service.writes, service.uploads, service.heavy, service.lists
        self.reads, self.writes, self.uploads, self.heavy, self.lists = (
            pool.passing(service.deployment, name) for pool in pools
        )
        self.cancels = service.cancels.passing(service.deployment, name)
        self.deletes = service.deletes.passing(service.deployment, name)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]

"""Jobs that the service runs again and again."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypedDict, Unpack, cast

from tenfold_client.documents import Schedule, ScheduleRun
from tenfold_client.errors import cannot_send
from tenfold_client.job import Job
from tenfold_client.request.offer import Offer
from tenfold_client.request.options import JobOptions, build_request
from tenfold_client.request.sources import reference_to, with_source
from tenfold_client.transport import Transport, segment

PATH = "/v1/schedules"


class ScheduleChange(TypedDict, total=False):
    cron: str
    timezone: str
    name: str | None
    paused: bool
    job: Mapping[str, Any]
    """A whole request, which replaces the schedule's."""


class Schedules:
    def __init__(self, transport: Transport, offer: Callable[[str | None], Offer]) -> None:
        self._transport, self._offer = transport, offer

    def create(
        self,
        cron: str,
        source: str | Mapping[str, Any],
        target: str,
        *,
        timezone: str = "UTC",
        name: str | None = None,
        paused: bool = False,
        **options: Unpack[JobOptions],
    ) -> Schedule:
        """`source` is a URI or a SQL source, which each run reads afresh."""
        if (reference := reference_to(source)) is None:
            remedy = "Every run would see the one upload. Give a URI that the service can read."
            raise cannot_send("local data for a schedule", remedy)
        request = build_request(source, target, options, self._offer(options.get("pool")))
        job = with_source(request, reference)
        body = {"cron": cron, "timezone": timezone, "name": name, "paused": paused, "job": job}
        return self.create_request(body)

    def create_request(self, body: Mapping[str, Any]) -> Schedule:
        """From a whole schedule, as the API takes it."""
        return cast(Schedule, self._transport.call("POST", PATH, json=dict(body), repeatable=False))

    def __iter__(self) -> Iterator[Schedule]:
        """Newest first."""
        return cast(Iterator[Schedule], self._transport.items(PATH))

    def get(self, schedule_id: str) -> Schedule:
        return cast(Schedule, self._transport.get(_path(schedule_id)))

    def change(self, schedule_id: str, **changes: Unpack[ScheduleChange]) -> Schedule:
        return cast(Schedule, self._transport.call("PATCH", _path(schedule_id), json=changes))

    def delete(self, schedule_id: str) -> None:
        self._transport.call("DELETE", _path(schedule_id))

    def run_now(self, schedule_id: str) -> Job:
        document = self._transport.call("POST", f"{_path(schedule_id)}/run", repeatable=False)
        return Job(self._transport, document)

    def runs(self, schedule_id: str, limit: int | None = None) -> Iterator[ScheduleRun]:
        """Newest first, with those that could not be submitted."""
        found = self._transport.items(f"{_path(schedule_id)}/runs", limit)
        return cast(Iterator[ScheduleRun], found)


def _path(schedule_id: str) -> str:
    return f"{PATH}/{segment(schedule_id)}"

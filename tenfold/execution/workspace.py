"""What a fit process keeps between units."""

from tenfold.execution.opened import OpenedJob
from tenfold.settings import Settings
from tenfold.storage.job_ref import JobRef
from tenfold.storage.store import Store

# Jobs take turns, so one beside the current one saves most reloading.
JOBS_KEPT_OPEN = 2


class Workspace:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self._open: dict[str, OpenedJob] = {}

    def open(self, ref: JobRef) -> OpenedJob:
        job = self._open.pop(ref.id, None)
        if job is None or job.ref != ref:
            job = OpenedJob(ref, self.store)
        self._open[ref.id] = job
        if len(self._open) > JOBS_KEPT_OPEN:
            del self._open[next(iter(self._open))]
        return job

    def close(self, ref: JobRef) -> None:
        self._open.pop(ref.id, None)

    def clear(self) -> None:
        self._open.clear()

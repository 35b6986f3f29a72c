"""A job: waiting for it, and taking its results."""

import math
from os import PathLike
from pathlib import Path
from time import monotonic, sleep
from typing import Self

from tenfold_client.documents import JobDocument, Status
from tenfold_client.errors import GateNotPassed, JobCancelled, JobFailed, WaitTimeout
from tenfold_client.progress import ShowProgress, watching
from tenfold_client.transport import Transport, segment

# The service answers a poll as soon as the job ends, so these only set how fresh progress is.
WATCHED_POLL_SECONDS = 0.25
UNWATCHED_POLL_SECONDS = 20.0
SHORTEST_POLL_SECONDS = 0.1


class Job:
    """A job as it last was. `document` is all of its JSON."""

    def __init__(self, transport: Transport, document: JobDocument) -> None:
        self._transport = transport
        self._path = f"/v1/jobs/{segment(document['id'])}"
        self.document = document

    def __repr__(self) -> str:
        return f"<Job {self.id} {self.status}>"

    @property
    def id(self) -> str:
        return self.document["id"]

    @property
    def status(self) -> Status:
        return self.document["status"]

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")

    def wait(
        self, timeout: float | None = None, *, progress: ShowProgress = None, check: bool = True
    ) -> Self:
        """Return once the job has ended. With `check`, raise unless it succeeded and passed."""
        deadline = monotonic() + (math.inf if timeout is None else timeout)
        with watching(progress) as show:
            longest = WATCHED_POLL_SECONDS if show else UNWATCHED_POLL_SECONDS
            while not self.ended:
                asked = monotonic()
                self.refresh(wait=max(0, min(longest, deadline - asked)))
                if show:
                    show(self.document)
                if not self.ended and monotonic() >= deadline:
                    detail = f"Job {self.id} is still {self.status} after {timeout:g} seconds."
                    raise WaitTimeout(self, "wait_timeout", detail)
                if not self.ended:
                    # A service that is shutting down answers at once.
                    sleep(max(0, asked + SHORTEST_POLL_SECONDS - monotonic()))
        return self.check() if check else self

    def check(self) -> Self:
        """Raise if the job failed, was cancelled, or did not pass its gate."""
        error, gate = self.document["error"], self.document["gate"]
        if self.status == "cancelled":
            raise JobCancelled(self, "cancelled", f"Job {self.id} was cancelled.")
        if error:
            raise JobFailed(self, error["code"], error["detail"])
        if gate and not gate["passed"]:
            reasons = " ".join(each["reason"] for each in gate["checks"] if not each["passed"])
            raise GateNotPassed(self, "gate_not_passed", reasons)
        return self

    def refresh(self, wait: float = 0) -> Self:
        self.document = self._transport.get(self._path, wait=round(wait, 3))
        return self

    def cancel(self) -> Self:
        self.document = self._transport.call("POST", f"{self._path}/cancel")
        return self

    def delete(self) -> None:
        self._transport.call("DELETE", self._path)

    def save_predictions(self, path: str | PathLike[str], model: str | None = None) -> None:
        """Stream to a file: Parquet if its name ends in `.parquet`, else CSV."""
        self._transport.save(f"{self._path}/predictions", Path(path), model=model)

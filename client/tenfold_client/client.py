"""The entry point: one service, and what can be asked of it."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, Self, Unpack, cast
from uuid import uuid4

from tenfold_client.documents import Dataset, JobDocument, Json, Status
from tenfold_client.errors import CannotSend, InvalidRequest, NotFound, cannot_send
from tenfold_client.frames import as_arrow, frame_of, is_frame
from tenfold_client.job import Job
from tenfold_client.request.offer import Offer
from tenfold_client.request.options import (
    JobOptions,
    build_request,
    draft_request,
    first_unsendable,
)
from tenfold_client.request.sources import Data, LocalData, as_body, reference_to, with_source
from tenfold_client.results.progress import ShowProgress, printable
from tenfold_client.results.tables import SCORE_COLUMNS
from tenfold_client.schedules import Schedules
from tenfold_client.transport import Transport, chunks_of, segment

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_URL = "http://127.0.0.1:8000"
CATALOG_SECONDS = 60
# With an idempotency key, long enough for the program to be started again.
HEARTBEAT_SECONDS, RESUMABLE_HEARTBEAT_SECONDS = 120, 900


class Client:
    """A connection to a service. Threads may share one.

    `url` and `api_key` default to TENFOLD_URL and TENFOLD_API_KEY. A call is retried for up to
    `retry_seconds`. With `trust_env` false, the proxy and certificate variables are ignored.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        retry_seconds: float = 120,
        trust_env: bool = True,
    ) -> None:
        url = url or os.environ.get("TENFOLD_URL") or DEFAULT_URL
        api_key = (api_key or os.environ.get("TENFOLD_API_KEY", "")).strip()
        self._transport = Transport(url, api_key, retry_seconds, trust_env)
        self._catalog: tuple[float, Json] | None = None
        self.schedules = Schedules(self._transport, self._offer)

    def __repr__(self) -> str:
        return f"<Client {self._transport.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def evaluate(
        self,
        data: Data,
        target: str,
        *,
        idempotency_key: str | None = None,
        progress: ShowProgress = None,
        check: bool = True,
        n_jobs: int | None = None,
        heartbeat_seconds: float | None = None,
        **options: Unpack[JobOptions],
    ) -> Job:
        """Submit a job and wait for it. Ctrl-C cancels it, unless it has an idempotency key.

        An estimator that cannot be sent is fitted here, `n_jobs` folds at a time. If this process
        then dies, the job fails after `heartbeat_seconds`.
        """
        request = draft_request(data, target, options, self._offer(options.get("pool")))
        if not (found := first_unsendable(request)):
            job = self._submit(data, request, idempotency_key)
            with nullcontext() if idempotency_key else job.cancelling(KeyboardInterrupt):
                return job.wait(progress=progress, check=check)
        if not (is_frame(data) or hasattr(data, "to_pandas")):
            remedy = "To have it fitted here instead, read the data into a DataFrame."
            raise CannotSend(found.reason.code, f"{found.reason.detail} {remedy}")
        from tenfold_client.own.models import with_own_models
        from tenfold_client.own.running import OwnFits

        frame: Any = data if is_frame(data) else cast(Any, data).to_pandas()
        keyed = bool(idempotency_key)
        if heartbeat_seconds is None:
            heartbeat_seconds = RESUMABLE_HEARTBEAT_SECONDS if keyed else HEARTBEAT_SECONDS
        request, own = with_own_models(request, {"heartbeat_seconds": heartbeat_seconds}, keyed)
        job = self._submit(frame, request, idempotency_key)
        fits = OwnFits(self._transport, job, frame, own, n_jobs)
        return fits.run(progress, check, heartbeat_seconds, resumable=keyed)

    def submit(
        self,
        data: Data,
        target: str,
        *,
        idempotency_key: str | None = None,
        **options: Unpack[JobOptions],
    ) -> Job:
        """Start a job. A DataFrame or a local file is uploaded; a URI is read by the service."""
        request = build_request(data, target, options, self._offer(options.get("pool")))
        return self._submit(data, request, idempotency_key)

    def _submit(self, data: Data, request: Json, idempotency_key: str | None) -> Job:
        if (reference := reference_to(data)) is not None:
            return self.submit_request(with_source(request, reference), idempotency_key)
        read = request["dataset"].pop("read", None)
        upload = self._upload(cast(LocalData, data), read, idempotency_key)
        try:
            return self.submit_request(with_source(request, {"id": upload["id"]}), idempotency_key)
        except InvalidRequest as refusal:
            self.delete_dataset(upload["id"])
            if refusal.code != "idempotency_key_reused":
                raise
            # To the service a second upload makes another request, so name the first one again.
            for earlier in self.datasets():
                if (earlier["name"], earlier["sha256"]) == (upload["name"], upload["sha256"]):
                    with suppress(InvalidRequest):
                        repeated = with_source(request, {"id": earlier["id"]})
                        return self.submit_request(repeated, idempotency_key)
            raise

    def submit_request(self, request: Mapping[str, Any], idempotency_key: str | None = None) -> Job:
        """Post a whole request. However often the post is retried, it makes one job."""
        headers = {"Idempotency-Key": (idempotency_key or uuid4().hex).encode()}
        document = self._transport.call("POST", "/v1/jobs", json=dict(request), headers=headers)
        return Job(self._transport, document)

    def job(self, job_id: str) -> Job:
        return Job(self._transport, self._transport.get(f"/v1/jobs/{segment(job_id)}"))

    def jobs(
        self,
        status: Status | None = None,
        labels: Mapping[str, str] | None = None,
        limit: int | None = None,
    ) -> Iterator[Job]:
        """Newest first."""
        found = self._transport.items("/v1/jobs", limit, status=status, label=_filters(labels))
        return (Job(self._transport, cast(JobDocument, document)) for document in found)

    def scores(
        self,
        labels: Mapping[str, str] | None = None,
        model: str | None = None,
        metric: str | None = None,
        since: datetime | str | None = None,
        limit: int | None = None,
        include_failed: bool = False,
    ) -> "pd.DataFrame":
        """A row for each ended job, model and metric, newest first. A naive `since` is local."""
        import pandas as pd

        since = since.astimezone().isoformat() if isinstance(since, datetime) else since
        filters = {"label": _filters(labels), "model": model, "metric": metric, "since": since}
        items = self._transport.items(
            "/v1/scores", limit, include_failed=include_failed or None, **filters
        )
        found = frame_of(list(items), SCORE_COLUMNS)
        return found.assign(
            finished_at=pd.to_datetime(found["finished_at"], utc=True, format="ISO8601")
        )

    def upload(self, data: LocalData, read: Mapping[str, Any] | None = None) -> Dataset:
        """Send a table once, to use in many jobs."""
        return self._upload(data, read, key=None)

    def _upload(self, data: LocalData, read: Mapping[str, Any] | None, key: str | None) -> Dataset:
        """With a key, the upload's name stands for that key and these read options."""
        if not isinstance(read := read or {}, Mapping):
            raise cannot_send(f"{read!r:.80} as the read options", "Give a mapping.")
        query = {k: json.dumps(v) if isinstance(v, Mapping) else v for k, v in read.items()}
        mark = (
            f"{sha256(repr((key, sorted(query.items()))).encode()).hexdigest():.12}-" if key else ""
        )
        body, digest = as_body(data, as_arrow), sha256()
        query["filename"] = mark + (printable(body.name) if isinstance(body, Path) else "frame")
        for chunk in chunks_of(body):
            digest.update(chunk)
        with suppress(NotFound):  # Else the project holds these bytes, and they need no sending.
            held = f"/v1/datasets/by-hash/{digest.hexdigest()}"
            return cast(Dataset, self._transport.call("POST", held, query))
        return cast(Dataset, self._transport.call("POST", "/v1/datasets", query, source=body))

    def datasets(self, limit: int | None = None) -> Iterator[Dataset]:
        return cast(Iterator[Dataset], self._transport.items("/v1/datasets", limit))

    def delete_dataset(self, dataset_id: str) -> None:
        self._transport.call("DELETE", f"/v1/datasets/{segment(dataset_id)}")

    def catalog(self) -> Json:
        """The methods, estimators, transformers, metrics and limits on offer."""
        return cast(Json, self._transport.get("/v1/catalog"))

    def offer(self, pool: str | None = None) -> Offer:
        """Which classes a pool runs just as this process would, by a catalog up to a minute old."""
        return Offer(self._recent_catalog, pool)

    def _offer(self, pool: str | None) -> Offer:
        """For a job, a library's class is the service's own, whichever version that is."""
        return Offer(self._recent_catalog, pool, same_libraries=False)

    def _recent_catalog(self) -> Json:
        if self._catalog is None or monotonic() - self._catalog[0] > CATALOG_SECONDS:
            self._catalog = monotonic(), self.catalog()
        return self._catalog[1]


def _filters(labels: Mapping[str, str] | None) -> list[str]:
    return [f"{key}:{value}" for key, value in (labels or {}).items()]

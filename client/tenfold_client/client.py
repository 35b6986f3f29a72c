"""The entry point: one service, and what can be asked of it."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, cast
from uuid import uuid4

from tenfold_client.documents import Dataset, JobDocument, Status
from tenfold_client.job import Job
from tenfold_client.transport import Transport, segment

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        retry_seconds: float = 120,
        trust_env: bool = True,
    ) -> None:
        url = url or os.environ.get("TENFOLD_URL") or DEFAULT_URL
        api_key = api_key or os.environ.get("TENFOLD_API_KEY")
        self._transport = Transport(url, api_key, retry_seconds, trust_env)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.close()

    def upload(self, path: Path, read: Mapping[str, Any] | None = None) -> Dataset:
        query = {k: json.dumps(v) if isinstance(v, dict) else v for k, v in (read or {}).items()}
        query["filename"] = path.name
        return cast(Dataset, self._transport.call("POST", "/v1/datasets", query, source=path))

    def submit_request(self, request: Mapping[str, Any], idempotency_key: str | None = None) -> Job:
        headers = {"Idempotency-Key": idempotency_key or uuid4().hex}
        document = self._transport.call("POST", "/v1/jobs", json=request, headers=headers)
        return Job(self._transport, document)

    def job(self, job_id: str) -> Job:
        return Job(self._transport, self._transport.get(f"/v1/jobs/{segment(job_id)}"))

    def jobs(
        self,
        status: Status | None = None,
        labels: Mapping[str, str] | None = None,
        limit: int | None = None,
    ) -> Iterator[Job]:
        label = [f"{key}:{value}" for key, value in (labels or {}).items()]
        for document in self._transport.items("/v1/jobs", limit, status=status, label=label):
            yield Job(self._transport, cast(JobDocument, document))

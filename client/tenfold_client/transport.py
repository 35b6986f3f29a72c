"""Calling the service, and calling again when that is safe."""

import json
import math
import random
import weakref
from collections.abc import Iterator, Mapping
from functools import partial
from hashlib import file_digest
from pathlib import Path
from time import monotonic, sleep
from typing import IO, Any
from urllib.parse import quote
from uuid import uuid4

import httpx

from tenfold_client.documents import Json
from tenfold_client.errors import (
    InvalidRequest,
    NotFound,
    ServiceError,
    TenfoldError,
    Unavailable,
    cannot_send,
    error_from,
)

PAGE_ITEMS = 1_000
CHUNK_BYTES = 1 << 20
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 5.0
# An address that has never answered is more likely mistyped than restarting.
FIRST_CONTACT_SECONDS = 5.0
# Reading a large upload comes before its answer.
TIMEOUT = httpx.Timeout(900, connect=10)
REFUSED_UNREAD = (408, 429)
GATEWAY_STATUSES = (*REFUSED_UNREAD, 502, 503, 504)
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)

Buffers = list[Any]
"""A file in memory, as its parts."""
Body = Path | Buffers


def chunks_of(body: Body) -> Iterator[bytes | memoryview]:
    if isinstance(body, Path):
        with body.open("rb") as file:
            yield from iter(partial(file.read, CHUNK_BYTES), b"")
        return
    for part in (memoryview(each) for each in body):
        yield from (part[at : at + CHUNK_BYTES] for at in range(0, len(part), CHUNK_BYTES))


def segment(identifier: str) -> str:
    """An id as one step of a path, whatever it holds."""
    if identifier in ("", ".", "..") or not identifier.isprintable():
        raise InvalidRequest("invalid_id", f"{identifier!r} is not an id.")
    return quote(identifier, safe="")


class Transport:
    def __init__(self, url: str, key: str | None, retry_seconds: float, trust_env: bool) -> None:
        if key and not (key.isascii() and key.isprintable()):
            raise InvalidRequest("invalid_key", "The API key holds characters that no key has.")
        self._http = httpx.Client(
            base_url=_checked_url(url),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=TIMEOUT,
            trust_env=trust_env,
        )
        weakref.finalize(self, self._http.close)
        self.url = str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")
        self._retry_seconds = retry_seconds
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        return self.call("GET", path, query)

    def items(self, path: str, limit: int | None = None, **query: Any) -> Iterator[Json]:
        """Every item of a list, or its first `limit`, a page at a time."""
        while limit is None or limit > 0:
            page = self.get(path, limit=min(limit or PAGE_ITEMS, PAGE_ITEMS), **query)
            yield from page["items"]
            if page["next_cursor"] is None:
                return
            query["cursor"] = page["next_cursor"]
            limit = limit and limit - len(page["items"])

    def save(self, path: str, file: Path, sha256: str | None = None, **query: Any) -> None:
        """Download a file. It appears only when it is whole, and has any `sha256` given."""
        draft = file.with_name(f".{uuid4().hex}.part")
        try:
            with draft.open("x+b") as sink:
                self.call("GET", path, query, sink=sink)
                sink.seek(0)
                if sha256 and (found := file_digest(sink, "sha256").hexdigest()) != sha256:
                    detail = f"The download's SHA-256 is {found}, not {sha256}. Nothing was saved."
                    raise ServiceError("checksum_mismatch", detail)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        *,
        source: Body | None = None,
        sink: IO[bytes] | None = None,
        repeatable: bool = True,
        retry_seconds: float = math.inf,
        **options: Any,
    ) -> Any:
        """The answer's JSON. `source` is streamed as the body, and the answer into `sink`.

        A call that is not `repeatable` is tried again only when it surely had no effect.
        `retry_seconds` shortens the time for which this call is retried.
        """
        if "json" in options:
            options["content"] = _json_body(options.pop("json"))
            options["headers"] = {"Content-Type": "application/json", **options.get("headers", {})}
        options["params"] = {k: v for k, v in (query or {}).items() if v is not None}
        first_failure, pause, may_have_acted = None, FIRST_PAUSE, False
        while True:
            try:
                return self._attempt(method, path, source, sink, options)
            except NotFound:
                if method == "DELETE" and may_have_acted:
                    return None
                raise
            except _TransientError as failure:
                first_failure = first_failure or monotonic()
                may_have_acted |= failure.may_have_acted
                delay = failure.retry_after + pause * random.uniform(0.5, 1)
                out_of_time = monotonic() + delay - first_failure > self._retry_limit(retry_seconds)
                if out_of_time or (may_have_acted and not repeatable):
                    raise failure.error from failure.__cause__
            sleep(delay)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _retry_limit(self, most: float) -> float:
        return min(
            most, self._retry_seconds, math.inf if self._has_answered else FIRST_CONTACT_SECONDS
        )

    def _attempt(
        self, method: str, path: str, source: Body | None, sink: IO[bytes] | None, options: Json
    ) -> Any:
        if source is not None:
            size = source.stat().st_size if isinstance(source, Path) else sum(map(len, source))
            headers = {"Content-Length": str(size)}
            options = options | {"content": chunks_of(source), "headers": headers}
        try:
            with self._http.stream(method, path, **options) as response:
                self._has_answered = True
                if sink is None or not response.is_success:
                    return self._read(response)
                sink.seek(0)
                sink.truncate()
                sink.writelines(response.iter_bytes())
                return None
        except UnicodeEncodeError as error:
            raise cannot_send(f"{error.object!r:.80}", "It is not valid text.") from None
        except httpx.TransportError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            detail = f"Cannot reach Tenfold at {self.url}: {cause}. Is it running there?"
            unreachable = Unavailable("unreachable", detail)
            raise _TransientError(unreachable, not isinstance(error, NEVER_SENT)) from error

    def _read(self, response: httpx.Response) -> Any:
        response.read()
        status, kind = response.status_code, response.headers.get("content-type", "")
        if status == 204:
            return None
        if response.is_success and kind.startswith("application/json"):
            return response.json()
        if kind.startswith("application/problem+json"):
            error = error_from(response.json())
        else:
            detail = f"{self.url} answered {status} {response.reason_phrase}, not as Tenfold does."
            error = (Unavailable if status in GATEWAY_STATUSES else ServiceError)(
                "unexpected_answer", f"{detail} Check the URL, and any proxy on the way."
            )
        if isinstance(error, Unavailable):
            seconds = response.headers.get("retry-after", "")
            retry_after = int(seconds) if seconds.isdecimal() else 0
            raise _TransientError(error, status not in REFUSED_UNREAD, retry_after)
        raise error


class _TransientError(Exception):
    """A failure that a retry may overcome."""

    def __init__(self, error: TenfoldError, may_have_acted: bool, retry_after: float = 0) -> None:
        self.error, self.may_have_acted, self.retry_after = error, may_have_acted, retry_after


def _checked_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        shown = url.rpartition("@")[2]
        detail = f"{shown!r} is not a service's URL, such as http://127.0.0.1:8000."
        raise InvalidRequest("invalid_url", detail)
    return parsed


def _json_body(body: object) -> bytes:
    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):
            return value.tolist()
        raise cannot_send(f"{value!r:.80}", "A request holds only what JSON can.")

    try:
        return json.dumps(body, default=plain, allow_nan=False).encode()
    except TenfoldError:
        raise
    except (TypeError, ValueError) as error:
        raise cannot_send("the request", f"{error}.") from None

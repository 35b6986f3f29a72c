"""Reading what a request carries, within the limits."""

import math
from asyncio import create_task
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import anyio
from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from tenfold.spec.limits import LIMITS
from tenfold.spec.problem import TenfoldError
from tenfold_service.api.context import Project

# A body must bring this much in each time-out, or a trickle could hold its place for ever.
PROGRESS_BYTES = 1 << 14
SMALL_BYTES = 1 << 16


async def limited_stream(request: Request, limit: int) -> AsyncIterator[bytes]:
    """The body's chunks. One that is too large, or stalls, is refused as soon as that is known."""
    detail = f"The body is larger than the limit of {limit:,} bytes."
    too_large = TenfoldError("body_too_large", detail, status=413)
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    seconds = request.app.state.service.deployment.settings.transfer_timeout_seconds
    chunks, waited, arrived = request.stream(), 0.0, 0
    try:
        while True:
            started = anyio.current_time()
            with anyio.fail_after(seconds - waited):
                if (chunk := await anext(chunks, None)) is None:
                    return
            waited += anyio.current_time() - started
            if (arrived := arrived + len(chunk)) >= PROGRESS_BYTES:
                waited, arrived = 0, 0
            if (limit := limit - len(chunk)) < 0:
                raise too_large
            yield chunk
    except ClientDisconnect:
        raise TenfoldError("incomplete_body", "The body was cut short.", status=400) from None
    except TimeoutError:
        detail = (
            f"The body stalled for {seconds:g} seconds (TENFOLD_TRANSFER_TIMEOUT_SECONDS). "
            "Send it again."
        )
        raise TenfoldError("body_timeout", detail, status=408) from None


def check_json(document: Any) -> None:
    """The number of values is limited because each can be an error, built on the event loop."""
    level, count = [document], 0
    for _ in range(LIMITS.request_nesting + 1):
        if (count := count + len(level)) > LIMITS.request_values:
            detail = f"The request holds more than the limit of {LIMITS.request_values:,} values."
            raise TenfoldError("too_many_values", detail, "")
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                _check_storable("".join(value))
                below += value.values()
            elif isinstance(value, list):
                below += value
            else:
                _check_storable(value)
        level = below
    if level:
        detail = f"The request nests deeper than the limit of {LIMITS.request_nesting} levels."
        raise TenfoldError("nesting_too_deep", detail, "")


def _check_storable(value: object) -> None:
    if isinstance(value, str) and "\0" in value:
        raise TenfoldError("invalid_request", "Text cannot hold the character U+0000.", "")
    if isinstance(value, float) and not math.isfinite(value):
        raise TenfoldError("invalid_request", "A number is too large for a double.", "")


async def _with_checked_json(request: Request) -> Request:
    body = b"".join([chunk async for chunk in limited_stream(request, LIMITS.request_bytes)])
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if body and not media_type.endswith(("/json", "+json")):
        detail = f"The Content-Type is {media_type!r}. Send JSON, as application/json."
        raise TenfoldError("unsupported_media_type", detail, status=415)
    try:
        check_json(from_json(body, allow_inf_nan=False))
    except ValueError as error:
        raise TenfoldError("invalid_json", f"The body is not JSON: {error}.", "", 400) from None

    async def replay() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    receive: Callable[[], Awaitable[Any]] = replay
    return Request(request.scope, receive)


class GuardedRoute(APIRoute):
    """Applies the limits before FastAPI parses anything."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            _check_storable(request.scope["path"] + unquote(request.scope["query_string"]))
            if not self.body_field:
                return await handle(request)
            # Parsed, a large request is many megabytes for as long as it waits for a thread.
            is_small = 0 < int(request.headers.get("content-length", 0)) <= SMALL_BYTES
            places = request.app.state.service.large_requests
            async with nullcontext() if is_small else places.place(project=""):
                return await handle(await _with_checked_json(request))

        return guarded


WRITE_BYTES = 1 << 20
DOCUMENTED_FILE: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {
                "schema": {"type": "string", "format": "binary"},
                "example": "size,rooms,price\n54,2,210\n80,3,305\n",
            }
        },
    }
}


@asynccontextmanager
async def received_file(
    project: Project, request: Request, on_bytes: Callable[[bytes], object] = len
) -> AsyncIterator[Path]:
    """`on_bytes` is shown the body in order, while more of it arrives."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        detail = "Send the file as the raw body (curl --data-binary @FILE), not as a form."
        raise TenfoldError("unsupported_media_type", detail, status=415)
    service = project.service
    chunks = limited_stream(request, service.deployment.settings.max_dataset_bytes)
    head, transfers = bytearray(), service.arrived
    async for chunk in chunks:
        head += chunk
        if len(head) > SMALL_BYTES:
            transfers = service.arriving
            break
    async with transfers.place(project.name):
        with service.deployment.store.scratch() as folder:
            path = folder / "upload"
            path.write_bytes(head)
            on_bytes(bytes(head))
            if transfers is service.arrived:  # Quicker than handing it to a thread.
                yield path
                return
            await _append(path, chunks, on_bytes)
            try:
                yield path
            finally:
                # Freeing gigabytes would stall the event loop.
                await anyio.Path(path).unlink(missing_ok=True)


async def _append(
    path: Path, chunks: AsyncIterator[bytes], on_bytes: Callable[[bytes], object]
) -> None:
    """A thread writes one part while the next is received."""

    def write(part: list[bytes]) -> None:
        with path.open("ab") as file:
            for chunk in part:
                on_bytes(chunk)
                file.write(chunk)

    part: list[bytes] = []
    size, writing = 0, create_task(anyio.sleep(0))
    try:
        async for chunk in chunks:
            part.append(chunk)
            if (size := size + len(chunk)) >= WRITE_BYTES:
                await writing
                part, size, writing = [], 0, create_task(anyio.to_thread.run_sync(write, part))
    finally:
        await writing
    await anyio.to_thread.run_sync(write, part)

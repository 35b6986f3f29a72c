"""Taking a raw body to disk, never whole in memory."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import anyio
from fastapi import Request

from tenfold.spec.problem import TenfoldError
from tenfold_service.api.bodies import limited_stream
from tenfold_service.api.context import Service

WRITE_BYTES = 1 << 21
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
async def received_file(service: Service, request: Request) -> AsyncIterator[Path]:
    if request.headers.get("content-type", "").startswith("multipart/"):
        detail = "Send the file as the raw body (curl --data-binary @FILE), not as a form."
        raise TenfoldError("unsupported_media_type", detail, status=415)
    limit = service.deployment.settings.max_dataset_bytes
    with service.deployment.store.scratch() as folder:
        path, pending = anyio.Path(folder / "upload"), bytearray()
        async with await path.open("wb") as file:
            async for chunk in limited_stream(request, limit):
                pending += chunk
                if len(pending) >= WRITE_BYTES:
                    await file.write(pending)
                    pending.clear()
            await file.write(pending)
        try:
            yield Path(path)
        finally:
            await path.unlink(missing_ok=True)  # Freeing gigabytes would stall the event loop.

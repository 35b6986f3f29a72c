"""Sending a file a chunk at a time, so that a paused download holds little."""

from collections.abc import AsyncIterator, Callable, Generator, Mapping
from pathlib import Path

from anyio import CancelScope
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from tenfold_service.api.context import Project

CHUNK_BYTES = 1 << 18
Chunks = Generator[bytes]


def file_chunks(path: Path) -> Chunks:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")


class Download(StreamingResponse):
    """Calls `make(deployment, project's name, *arguments)` once it has a place.

    What is raised before the first chunk is answered as a problem. A later fault breaks the
    connection, so that part of a file never passes for the whole.
    """

    def __init__(
        self,
        project: Project,
        make: Callable[..., Chunks],
        *arguments: object,
        media_type: str,
        filename: str,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        disposition = {"Content-Disposition": f'attachment; filename="{filename}"'}
        super().__init__((), headers={**disposition, **(headers or {})}, media_type=media_type)
        self._project, self._make, self._arguments = project, make, arguments

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        project, service = self._project, self._project.service
        async with service.downloads.place(project.name):
            chunks = await project.heavy(self._make, *self._arguments)
            try:
                first = await service.heavy(next, chunks, None)
                self.body_iterator = self._sent(first, chunks)
                await super().__call__(scope, receive, send)
            finally:
                with CancelScope(shield=True):
                    await service.heavy(chunks.close)

    async def _sent(self, chunk: bytes | None, rest: Chunks) -> AsyncIterator[bytes]:
        """Holds a thread only while a chunk is made, so a slow reader blocks no one."""
        while chunk is not None:
            for start in range(0, len(chunk), CHUNK_BYTES):
                yield chunk[start : start + CHUNK_BYTES]
            chunk = await self._project.service.heavy(next, rest, None)

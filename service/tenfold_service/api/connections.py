"""Limits on a connection, which uvicorn lacks: no caller holds one open by doing nothing."""

import asyncio
import socket
from contextlib import suppress
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tenfold.machine import usable_memory

HEAD_BYTES = 1 << 17
# A connection that waits can buffer half a MiB, and together they may take a quarter of the memory.
MEMORY_FOR_A_CONNECTION = 2 << 20
DESCRIPTORS = 16_384
# For the files of transfers, the database, and the pipes to other processes.
SPARE_DESCRIPTORS = 512
CHECKS_IN_A_TIMEOUT = 4
# The system would buffer megabytes of an answer, and a slow reader would look stalled meanwhile.
UNSENT_BYTES = 1 << 16


def _most_connections() -> int:
    """Raises this process's limit on descriptors first, as far as it may."""
    allowed = DESCRIPTORS
    with suppress(ImportError, ValueError):  # Not every system has this limit.
        import resource

        allowed, hard = (
            DESCRIPTORS if each == resource.RLIM_INFINITY else each
            for each in resource.getrlimit(resource.RLIMIT_NOFILE)
        )
        if allowed < (wanted := min(hard, DESCRIPTORS)):
            unchanged = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, unchanged))
            allowed = wanted
    allowed = min(allowed, DESCRIPTORS)
    by_descriptors = max(allowed - SPARE_DESCRIPTORS, allowed // 2)
    return min(by_descriptors, usable_memory() // MEMORY_FOR_A_CONNECTION)


class _Guarded(HttpToolsProtocol):
    seconds: float
    most: int

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        with suppress(AttributeError, OSError):  # Not every system has this option.
            option = socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT
            transport.get_extra_info("socket").setsockopt(*option, UNSENT_BYTES)
        self._head_bytes: int | None = None
        self._drains, self._since = 0, self.loop.time()
        self._seen: object = None
        self._check()
        if len(self.connections) > self.most:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head_bytes = 0

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        was_answering = self._is_answering() and self._head_bytes is None
        super().data_received(data)
        if self._head_bytes is not None and not was_answering and not self.transport.is_closing():
            self._head_bytes += len(data)
            if self._head_bytes > HEAD_BYTES:
                self.send_400_response(f"The headers are larger than {HEAD_BYTES:,} bytes.")

    def resume_writing(self) -> None:
        self._drains += 1
        super().resume_writing()

    def _is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _check(self) -> None:
        """Ends a connection whose caller neither finishes its headers nor takes its answer."""
        unsent, moment = self.transport.get_write_buffer_size(), self.loop.time()
        is_kept_alive = self.timeout_keep_alive_task is not None
        waits = unsent > 0 or not (self._is_answering() or is_kept_alive)
        state = waits, self.cycle, unsent, self._drains
        if state != self._seen:
            self._seen, self._since = state, moment
        elif waits and moment - self._since >= self.seconds:
            self.transport.abort()
        self._timer = self.loop.call_later(self.seconds / CHECKS_IN_A_TIMEOUT, self._check)

    def _make_room(self) -> None:
        """Drops the one that has gone longest without a whole request, which may be this one."""
        others = cast(set[_Guarded], self.connections)
        incomplete = (each for each in others if not each._is_answering() or each.cycle.more_body)
        oldest = min(incomplete, key=lambda each: each._since)
        others.discard(oldest)
        oldest.transport.abort()


def guarded_protocol(seconds: float, most: int | None = None) -> Any:
    """For uvicorn's `http` option."""
    return type("Guarded", (_Guarded,), {"seconds": seconds, "most": most or _most_connections()})

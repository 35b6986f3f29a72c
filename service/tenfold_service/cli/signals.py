"""Stopping on Ctrl-C or SIGTERM, at a point where nothing is left half made."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import typer

STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Stopped(KeyboardInterrupt):
    """Like its parent, it passes through `except Exception`."""


class Signals:
    """Holds a signal back, except inside `interruptible`. The exit status is the shell's usual."""

    def __enter__(self) -> Self:
        self._received: int | None = None
        self._armed = False
        # `nohup` and `&` ask for some to be ignored.
        heeded = [stop for stop in STOPS if signal.getsignal(stop) != signal.SIG_IGN]
        self._before = {stop: signal.signal(stop, self._note) for stop in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        for stop, handler in self._before.items():
            signal.signal(stop, handler)
        if self._received is not None:
            raise typer.Exit(128 + self._received)

    def _note(self, number: int, _: object) -> None:
        self._received = self._received or number
        if self._armed:
            self._armed = False
            raise Stopped

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        self._armed = True
        try:
            if self._received is not None:
                raise Stopped
            yield
        finally:
            self._armed = False


@contextmanager
def deaf_to_ctrl_c() -> Iterator[None]:
    """Processes started inside inherit this, and so leave Ctrl-C to their parent."""
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)

"""How a command ends: errors become a message and an exit status, and signals stop it cleanly."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn, Self

import typer

if TYPE_CHECKING:
    from tenfold.settings import Settings

FAILED, WRONG_USAGE, GATE_NOT_PASSED = 1, 2, 3
STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def exit_with(message: str, status: int) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(status)


@contextmanager
def operator_settings() -> Iterator["Settings"]:
    """The operator's settings, for a command that works on the deployment itself."""
    from pydantic import ValidationError
    from pydantic_settings import SettingsError

    from tenfold.db.database import OUTAGES
    from tenfold.settings import Settings
    from tenfold.spec.problem import TenfoldError

    try:
        settings = Settings()
    except ValidationError as error:
        faults = (f"TENFOLD_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
        exit_with(" ".join(faults), WRONG_USAGE)
    except SettingsError as error:
        exit_with(str(error), WRONG_USAGE)
    try:
        yield settings
    except TenfoldError as error:
        exit_with(str(error), FAILED if error.problem.status >= 500 else WRONG_USAGE)
    except OUTAGES as error:
        exit_with(f"The database cannot be reached: {getattr(error, 'orig', error)}", FAILED)


class Stopped(KeyboardInterrupt):
    """Like its parent, it passes through `except Exception`."""


class Signals:
    """Defers a signal, except inside `interruptible`. The exit status is 128 plus its number."""

    def __enter__(self) -> Self:
        self._received: int | None = None
        self._armed = False
        # `nohup` and `&` ask for some to be ignored.
        handled = [stop for stop in STOPS if signal.getsignal(stop) != signal.SIG_IGN]
        self._before = {stop: signal.signal(stop, self._note) for stop in handled}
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
def ignoring_ctrl_c() -> Iterator[None]:
    """Processes started inside inherit this, and so leave Ctrl-C to their parent."""
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)

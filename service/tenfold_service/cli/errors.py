"""Turning errors into a message and an exit status."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import typer

if TYPE_CHECKING:
    from tenfold.settings import Settings

FAILED, WRONG_USAGE, GATE_NOT_PASSED = 1, 2, 3


def leave(message: str, status: int) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(status)


@contextmanager
def operating() -> Iterator["Settings"]:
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
        leave(" ".join(faults), WRONG_USAGE)
    except SettingsError as error:
        leave(str(error), WRONG_USAGE)
    try:
        yield settings
    except TenfoldError as error:
        leave(str(error), FAILED if error.problem.status >= 500 else WRONG_USAGE)
    except OUTAGES as error:
        leave(f"The database cannot be reached: {getattr(error, 'orig', error)}", FAILED)

"""What the commands that call a service share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from tenfold_service.cli.outcome import client_errors

if TYPE_CHECKING:
    from tenfold_client import Client

Url = Annotated[
    str | None,
    typer.Option(
        "--url", metavar="URL", envvar="TENFOLD_URL", help="Default: that of `tenfold serve`."
    ),
]
Id = Annotated[str, typer.Argument(metavar="ID")]
Limit = Annotated[int, typer.Option(metavar="N", min=1, help="How many at most.")]


@contextmanager
def connected(url: str | None) -> Iterator["Client"]:
    from tenfold_client import Client

    with client_errors(), Client(url) as client:
        yield client

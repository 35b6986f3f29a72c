"""The commands for API keys."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from tenfold_service.cli.exits import operator_settings

if TYPE_CHECKING:
    from tenfold.db.database import Database

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@contextmanager
def _database() -> Iterator["Database"]:
    from tenfold.db.database import Database
    from tenfold_migrations import migrate, require_current

    with operator_settings() as settings:
        database = Database(settings)
        (migrate if database.is_embedded else require_current)(database)
        yield database


@app.command()
def create(
    project: Annotated[str, typer.Option(help="The key sees only this project.")] = "default",
    name: Annotated[str, typer.Option(help="A note on who holds it.")] = "",
    read_only: Annotated[bool, typer.Option("--read-only")] = False,
) -> None:
    """Print a new key. From then on, every call needs a key."""
    from tenfold.db.keys import create_key

    with _database() as database:
        key_id, key = create_key(database, project, name, read_only)
    typer.echo(f"Key {key_id}, for project {project}. It is not shown again:", err=True)
    typer.echo(key)


@app.command("list")
def list_() -> None:
    """Print each key's id, project, rights, date and name."""
    from tenfold.db.keys import list_keys

    with _database() as database:
        for key in list_keys(database):
            rights = "revoked" if key.revoked_at else "read-only" if key.read_only else "read-write"
            typer.echo(f"{key.id}\t{key.project}\t{rights}\t{key.created_at:%F}\t{key.name}")


@app.command()
def revoke(key_id: str) -> None:
    """Stop a key from working, at once."""
    from tenfold.db.keys import revoke_key

    with _database() as database:
        revoke_key(database, key_id)

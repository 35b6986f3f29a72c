"""The commands that back a deployment up, and restore it."""

from pathlib import Path
from typing import Annotated

import typer

from tenfold_service.cli.exits import operator_settings

app = typer.Typer()
Folder = Annotated[Path, typer.Argument(file_okay=False, metavar="FOLDER")]


@app.command()
def backup(folder: Folder) -> None:
    """Copy the database and the store into a folder. Jobs may be running."""
    from tenfold_service.backups.saving import back_up

    with operator_settings() as settings:
        typer.echo(f"Backed up {back_up(settings, folder).summary()}.")


@app.command()
def restore(
    folder: Folder,
    check: Annotated[
        bool, typer.Option("--check", help="Only test that the backup is whole.")
    ] = False,
) -> None:
    """Fill an empty deployment from a backup."""
    from tenfold_service.backups import restoring

    with operator_settings() as settings:
        if check:
            typer.echo(f"The backup is whole: {restoring.check_backup(folder).summary()}.")
        else:
            typer.echo(f"Restored {restoring.restore(settings, folder).summary()}.")

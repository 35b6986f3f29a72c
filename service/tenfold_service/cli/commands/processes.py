"""The commands that run a deployment."""

import os
from typing import Annotated

import typer

from tenfold_service.cli.exits import FAILED, WRONG_USAGE, exit_with, operator_settings

app = typer.Typer()
Host = Annotated[str, typer.Option(help="Any but a loopback address needs an API key.")]
Port = Annotated[int, typer.Option(min=0, max=65535)]
Slots = Annotated[
    int | None,
    typer.Option(min=1, help="Folds to run at once. Default: one a core, if memory allows."),
]


def _run(address: tuple[str, int] | None, slots: int | None, alone: bool = False) -> None:
    from tenfold.machine import default_slots
    from tenfold_workers.spawning import spawning

    with spawning(), operator_settings() as settings:
        from tenfold_service.logs import configure_logs
        from tenfold_service.runtime import running

        if not alone and not (settings.database_url and settings.broker_url):
            needs = "Set TENFOLD_DATABASE_URL and TENFOLD_BROKER_URL, or use `tenfold serve`."
            exit_with(needs, WRONG_USAGE)
        configure_logs()
        with running(
            settings, address, default_slots() if slots is None else slots, alone
        ) as parts:
            parts.until_signalled()


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000, workers: Slots = None) -> None:
    """Run the API and workers together. Needs no Postgres or Redis."""
    _run((host, port), workers, alone=True)


@app.command()
def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the API, on Postgres and Redis."""
    _run((host, port), slots=0)


@app.command()
def worker(
    concurrency: Slots = None,
    pool: Annotated[
        str | None, typer.Option(help="Serve jobs that name this pool. Default: TENFOLD_POOL.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only test that this host has a live worker.")
    ] = False,
) -> None:
    """Run a worker, on Postgres and Redis."""
    if pool is not None:
        os.environ["TENFOLD_POOL"] = pool
    if not check:
        _run(None, concurrency)
        return
    from tenfold.db.database import Database
    from tenfold.queue.workers import host_has_worker

    with operator_settings() as settings:
        if not host_has_worker(Database(settings)):
            exit_with("No worker on this host can take work. Its log says why.", FAILED)


@app.command()
def migrate() -> None:
    """Create or upgrade the database's tables."""
    import tenfold_migrations
    from tenfold.db.database import Database

    with operator_settings() as settings:
        tenfold_migrations.migrate(Database(settings))
    typer.echo("The database is up to date.")

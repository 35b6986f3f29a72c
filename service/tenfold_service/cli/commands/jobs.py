"""The commands for a service's jobs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tenfold_service.cli.outcome import (
    AsJson,
    By,
    Predictions,
    Quiet,
    Report,
    Reporter,
    SaveModel,
    client_errors,
    print_json,
)

if TYPE_CHECKING:
    from tenfold_client import Client

app = typer.Typer(
    help="List, show, follow and cancel a service's jobs. The key comes from TENFOLD_API_KEY.",
    short_help="List, show, follow and cancel a service's jobs.",
    no_args_is_help=True,
)
Url = Annotated[
    str | None,
    typer.Option(
        "--url", metavar="URL", envvar="TENFOLD_URL", help="Default: that of `tenfold serve`."
    ),
]
JobId = Annotated[str, typer.Argument(metavar="ID")]


@contextmanager
def _client(url: str | None) -> Iterator["Client"]:
    from tenfold_client import Client

    with client_errors(), Client(url) as client:
        yield client


@app.command("list")
def list_(
    status: Annotated[
        Literal["queued", "running", "succeeded", "failed", "cancelled"] | None,
        typer.Option(help="Only jobs in this state."),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Repeat it to require several.")
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="How many at most.")] = 20,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Print the newest jobs, each with its best score."""
    from tenfold_service.cli.printing.job_list import print_jobs
    from tenfold_service.cli.requests import pairs

    labels = dict(pairs(label, "--label"))
    with _client(url) as client:
        jobs = [job.document for job in client.jobs(status, labels, limit)]
    (print_json if as_json else print_jobs)(jobs)


@app.command()
def show(
    job_id: JobId,
    url: Url = None,
    by: By = None,
    predictions: Predictions = None,
    save_model: SaveModel = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Print a job as it is now. Exits 0 whatever its status."""
    output = Reporter(as_json, False, predictions, save_model, report, by)
    with _client(url) as client:
        job = client.job(job_id)
        output.show(job.document)
        output.deliver(job)


@app.command()
def follow(
    job_id: JobId,
    url: Url = None,
    by: By = None,
    predictions: Predictions = None,
    save_model: SaveModel = None,
    report: Report = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Wait for a job, and exit as `run` would. Ctrl-C leaves it running."""
    output = Reporter(as_json, quiet, predictions, save_model, report, by)
    with _client(url) as client:
        with output.progress("Queued") as watcher:
            job = client.job(job_id).wait(progress=watcher, check=False)
        output.conclude(job)


@app.command()
def cancel(job_id: JobId, url: Url = None, as_json: AsJson = False) -> None:
    """Stop a job, and the fits that it has running."""
    with _client(url) as client:
        job = client.job(job_id).cancel()
    if as_json:
        print_json(job.document)
    else:
        typer.echo(f"Job {job.id} is cancelled.")

"""The commands for a service's jobs."""

from typing import Annotated, Literal

import typer

from tenfold_service.cli.outcome import (
    AsJson,
    By,
    Predictions,
    Quiet,
    Report,
    Reporter,
    SaveModel,
    print_json,
)
from tenfold_service.cli.remote import Id, Limit, Url, connected

app = typer.Typer(
    help="List, show, follow and cancel a service's jobs. The key comes from TENFOLD_API_KEY.",
    short_help="List, show, follow and cancel a service's jobs.",
    no_args_is_help=True,
)


@app.command("list")
def list_(
    status: Annotated[
        Literal["queued", "running", "succeeded", "failed", "cancelled"] | None,
        typer.Option(help="Only jobs in this state."),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Repeat it to require several.")
    ] = None,
    limit: Limit = 20,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Print the newest jobs, each with its best score."""
    from tenfold_service.cli.printing.job_list import print_jobs
    from tenfold_service.cli.requests import pairs

    labels = dict(pairs(label, "--label"))
    with connected(url) as client:
        jobs = [job.document for job in client.jobs(status, labels, limit)]
    (print_json if as_json else print_jobs)(jobs)


@app.command()
def show(
    job_id: Id,
    url: Url = None,
    by: By = None,
    predictions: Predictions = None,
    save_model: SaveModel = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Print a job as it is now. Exits 0 whatever its status."""
    output = Reporter(as_json, False, predictions, save_model, report, by)
    with connected(url) as client:
        job = client.job(job_id)
        output.show(job.document)
        output.deliver(job)


@app.command()
def follow(
    job_id: Id,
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
    with connected(url) as client:
        output.follow(client.job(job_id))


@app.command()
def cancel(job_id: Id, url: Url = None, as_json: AsJson = False) -> None:
    """Stop a job, and the fits that it has running."""
    with connected(url) as client:
        job = client.job(job_id).cancel()
    if as_json:
        print_json(job.document)
    else:
        typer.echo(f"Job {job.id} is cancelled.")

"""The commands for a service's schedules."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tenfold_service.cli.exits import WRONG_USAGE, exit_with
from tenfold_service.cli.outcome import AsJson, Quiet, Reporter, print_json
from tenfold_service.cli.remote import Id, Limit, Url, connected

if TYPE_CHECKING:
    from tenfold_client.documents import Schedule

app = typer.Typer(
    help="Run jobs on a timetable. The key comes from TENFOLD_API_KEY.",
    short_help="Run jobs on a timetable.",
    no_args_is_help=True,
)
CRON_HELP = "Such as '30 6 * * MON-FRI' or @daily."
JOB_HELP = "A whole request, as JSON or YAML. Each run reads its source afresh."
Timezone = Annotated[str | None, typer.Option(metavar="ZONE", help="An IANA name. Default: UTC.")]
Name = Annotated[str | None, typer.Option(metavar="TEXT", help="To know it by.")]


def _given(job: Path | None, **fields: object) -> dict[str, Any]:
    from tenfold_service.cli import requests
    from tenfold_service.cli.job_files import read_job_file

    if job is not None:
        fields["job"] = request = read_job_file(job)
        requests.set_source(requests.section(request, "dataset"), None, job)
    return {name: value for name, value in fields.items() if value is not None}


def _print(schedule: "Schedule", as_json: bool) -> None:
    from tenfold_service.cli.printing.schedules import print_schedules

    if as_json:
        print_json(schedule)
    else:
        print_schedules([schedule])


@app.command()
def create(
    cron: Annotated[str, typer.Argument(metavar="CRON", help=CRON_HELP)],
    job: Annotated[Path, typer.Option(metavar="FILE", help=JOB_HELP)],
    timezone: Timezone = None,
    name: Name = None,
    paused: Annotated[bool, typer.Option("--paused", help="Run only when asked.")] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Check a job now, and run it at each tick from the next one on."""
    body = _given(job, cron=cron, timezone=timezone, name=name, paused=paused)
    with connected(url) as client:
        _print(client.schedules.create_request(body), as_json)


@app.command("list")
def list_(url: Url = None, as_json: AsJson = False) -> None:
    """Print each schedule, with its next run and how its last one went."""
    from tenfold_service.cli.printing.schedules import print_schedules

    with connected(url) as client:
        (print_json if as_json else print_schedules)(list(client.schedules))


@app.command()
def show(schedule_id: Id, limit: Limit = 20, url: Url = None, as_json: AsJson = False) -> None:
    """Print a schedule and its newest runs."""
    from tenfold_service.cli.printing.schedules import print_runs

    with connected(url) as client:
        schedule = client.schedules.get(schedule_id)
        runs = list(client.schedules.runs(schedule_id, limit))
    if as_json:
        print_json({**schedule, "runs": runs})
    else:
        _print(schedule, as_json)
        print_runs(runs)


@app.command()
def change(
    schedule_id: Id,
    cron: Annotated[str | None, typer.Option("--cron", metavar="CRON", help=CRON_HELP)] = None,
    job: Annotated[Path | None, typer.Option(metavar="FILE", help=JOB_HELP)] = None,
    timezone: Timezone = None,
    name: Name = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Change what is given, and keep the rest and the past runs."""
    if not (changes := _given(job, cron=cron, timezone=timezone, name=name)):
        exit_with("Give --cron, --job, --timezone or --name.", WRONG_USAGE)
    with connected(url) as client:
        _print(client.schedules.change(schedule_id, **changes), as_json)


@app.command()
def pause(schedule_id: Id, url: Url = None, as_json: AsJson = False) -> None:
    """Skip its ticks until it is resumed."""
    with connected(url) as client:
        _print(client.schedules.change(schedule_id, paused=True), as_json)


@app.command()
def resume(schedule_id: Id, url: Url = None, as_json: AsJson = False) -> None:
    """Go on from the next tick."""
    with connected(url) as client:
        _print(client.schedules.change(schedule_id, paused=False), as_json)


@app.command()
def run(schedule_id: Id, url: Url = None, as_json: AsJson = False, quiet: Quiet = False) -> None:
    """Run it now, wait, and exit as `tenfold run` would. Ctrl-C leaves it running."""
    with connected(url) as client:
        Reporter(as_json, quiet).follow(client.schedules.run_now(schedule_id))


@app.command()
def delete(schedule_id: Id, url: Url = None) -> None:
    """Delete a schedule. Its jobs stay."""
    with connected(url) as client:
        client.schedules.delete(schedule_id)
    typer.echo(f"Schedule {schedule_id} is deleted.")

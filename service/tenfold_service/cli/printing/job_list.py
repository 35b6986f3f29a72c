"""Jobs, one to a line."""

from datetime import UTC, datetime

import typer

from tenfold_client.documents import JobDocument
from tenfold_client.results.tables import ranked
from tenfold_service.cli.printing.leaderboard import Scale
from tenfold_service.cli.printing.terminal import columns, console, show, status_text, text

SECONDS_IN = {"d": 86_400, "h": 3_600, "m": 60}


def print_jobs(jobs: list[JobDocument]) -> None:
    if not jobs:
        typer.echo("No jobs.", err=True)
        return
    table = columns("left", "right", "left", "left", wrapping=3)
    table.add_row(*(text(each, "dim") for each in ("id", "age", "status", "about")))
    for job in jobs:
        labels = (f"{key}={value}" for key, value in job["request"]["labels"].items())
        about = text(_about(job)) + text("".join(f"  {each}" for each in labels), "dim")
        table.add_row(text(job["id"]), text(_age(job)), status_text(job["status"]), about)
    show(console(), table)


def _age(job: JobDocument) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(job["created_at"])).total_seconds()
    ages = (f"{seconds // size:.0f}{unit}" for unit, size in SECONDS_IN.items() if seconds >= size)
    return next(ages, "now")


def _about(job: JobDocument) -> str:
    target, progress = job["request"]["dataset"]["target"], job["progress"]
    if job["error"]:
        return f"{target}: {job['error']['code']}"
    if results := ranked(job):
        metric, score = next(iter(results[0]["scores"].items()))
        gate = ", gate not passed" if job["gate"] and not job["gate"]["passed"] else ""
        return f"{target}: {metric} {Scale.of([score]).write(score['value'])}{gate}"
    if progress["total"]:
        return f"{target}: {progress['done']:,} of {progress['total']:,} folds"
    return str(target)

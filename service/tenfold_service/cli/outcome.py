"""What a command prints for a job, and the status that it leaves with."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from tenfold_service.cli.errors import FAILED, GATE_NOT_PASSED, WRONG_USAGE, leave

if TYPE_CHECKING:
    from tenfold_client import Job
    from tenfold_client.documents import JobDocument

# The request was sound in these, although their status is that of a refusal.
RUN_FAULTS = ("model_failed", "timeout")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]


def _has_folder(path: Path | None) -> Path | None:
    if path is not None and not os.access(path.parent, os.W_OK | os.X_OK):
        raise typer.BadParameter(f"{str(path.parent)!r} is not a folder that can be written to.")
    return path


Predictions = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        dir_okay=False,
        callback=_has_folder,
        help="Save the held-out predictions, as .csv or .parquet.",
    ),
]


@contextmanager
def calling() -> Iterator[None]:
    """Turns the client's errors into a message and a status."""
    try:
        yield
    except Exception as error:
        from tenfold_client import errors
        from tenfold_client.progress import printable

        if isinstance(error, OSError) and error.filename:
            leave(f"{error.filename!r}: {error.strerror}.", FAILED)
        if not isinstance(error, errors.TenfoldError):
            raise
        is_fault = isinstance(error, errors.Unavailable | errors.ServiceError)
        leave(printable(error.detail), FAILED if is_fault else WRONG_USAGE)


def print_json(document: object) -> None:
    typer.echo(json.dumps(document, indent=2))


def conclude(job: "Job", as_json: bool, predictions: Path | None) -> NoReturn:
    from tenfold_client.progress import printable
    from tenfold_service.cli.report import print_report

    if as_json:
        print_json(job.document)
    else:
        print_report(job.document)
    sys.stdout.flush()
    status = exit_status(job.document)
    has_scores = any(result["scores"] for result in job.document["results"])
    if predictions is not None and (has_scores or not status):
        job.save_predictions(predictions)
    if error := job.document["error"]:
        leave(printable(error["detail"]), status)
    if job.status == "cancelled":
        leave(f"Job {job.id} was cancelled.", status)
    raise typer.Exit(status)


def exit_status(job: "JobDocument") -> int:
    if error := job["error"]:
        return WRONG_USAGE if error["status"] < 500 and error["code"] not in RUN_FAULTS else FAILED
    if job["status"] == "cancelled":
        return FAILED
    return GATE_NOT_PASSED if job["gate"] and not job["gate"]["passed"] else 0

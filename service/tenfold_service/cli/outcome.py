"""What a command prints for a job, and the status that it exits with."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from tenfold_service.cli.exits import FAILED, GATE_NOT_PASSED, WRONG_USAGE, exit_with

if TYPE_CHECKING:
    from tenfold_client import Job
    from tenfold_client.documents import JobDocument
    from tenfold_client.results.progress import Watcher

# These have a 4xx status, but mean that the job failed, not that the request was wrong.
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
def client_errors() -> Iterator[None]:
    """Turns the client's errors into a message and a status."""
    try:
        yield
    except Exception as error:
        from tenfold_client import errors
        from tenfold_client.results.progress import printable

        if isinstance(error, OSError) and error.filename:
            exit_with(f"{error.filename!r}: {error.strerror}.", FAILED)
        if not isinstance(error, errors.TenfoldError):
            raise
        is_fault = isinstance(error, errors.Unavailable | errors.ServiceError)
        exit_with(printable(with_option_hints(error.detail)), FAILED if is_fault else WRONG_USAGE)


def with_option_hints(detail: str) -> str:
    """The service's remedies name a request's fields. This adds the options that set them."""
    options = dict.fromkeys(re.findall(r"\bread\.(\w+)", detail))
    hint = " or ".join(f"--read {option}=..." for option in options)
    return f"{detail} (As an option: {hint})" if hint else detail


def print_json(document: object) -> None:
    typer.echo(json.dumps(document, indent=2))


@dataclass(frozen=True)
class Reporter:
    as_json: bool
    quiet: bool = False
    predictions: Path | None = None

    @contextmanager
    def progress(self, first_words: str) -> Iterator["Watcher | bool"]:
        if self.quiet:
            yield False
        else:
            from tenfold_client.results.progress import progress_display

            with progress_display(first_words) as watcher:
                yield watcher

    def show(self, job: "JobDocument") -> None:
        if self.as_json:
            print_json(job)
        else:
            from tenfold_service.cli.printing.report import print_report

            print_report(job)

    def conclude(self, job: "Job") -> NoReturn:
        from tenfold_client.results.progress import printable

        error, results = job.document["error"], job.document["results"]
        if results or self.as_json:
            self.show(job.document)
        if self.predictions and any(result["scores"] for result in results):
            job.save_predictions(self.predictions)
        if error and results and sys.stdout.isatty() and not self.as_json:
            raise typer.Exit(FAILED)  # The report on the screen has just said why.
        if error:
            is_refusal = error["status"] < 500 and error["code"] not in RUN_FAULTS
            exit_with(
                printable(with_option_hints(error["detail"])), WRONG_USAGE if is_refusal else FAILED
            )
        if job.status == "cancelled":
            exit_with(f"Job {job.id} was cancelled.", FAILED)
        gate = job.document["gate"]
        raise typer.Exit(GATE_NOT_PASSED if gate and not gate["passed"] else 0)

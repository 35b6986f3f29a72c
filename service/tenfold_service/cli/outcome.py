"""What a command prints for a job, and the status that it exits with."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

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


def _file_option(name: str, help: str) -> Any:
    return typer.Option(name, metavar="FILE", dir_okay=False, callback=_has_folder, help=help)


Predictions = Annotated[
    Path | None,
    _file_option("--predictions", "Save the held-out predictions, as .csv or .parquet."),
]
SaveModel = Annotated[
    Path | None, _file_option("--save-model", "Save the final model, as a skops file.")
]
Report = Annotated[Path | None, _file_option("--report", "Save a report, as one HTML file.")]
By = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Score the best model on each of its segments.")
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
        is_fault = isinstance(
            error, errors.Unavailable | errors.ServiceError | errors.AnalysisFailed
        )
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
    model: Path | None = None
    report: Path | None = None
    by: str | None = None

    def __post_init__(self) -> None:
        if len({os.path.realpath(path) for path in self.files.values()}) < len(self.files):
            exit_with(f"Give each of {', '.join(self.files)} a file of its own.", WRONG_USAGE)
        if self.by is not None and self.as_json and not self.report:
            exit_with("With --json, --by has no effect without --report.", WRONG_USAGE)

    @property
    def files(self) -> dict[str, Path]:
        """Those that it will write, by their option."""
        paths = {
            "--predictions": self.predictions,
            "--save-model": self.model,
            "--report": self.report,
        }
        return {option: path for option, path in paths.items() if path}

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

    def deliver(self, job: "Job", with_model: bool = True) -> None:
        """Saves the files and prints the segments. One that fails does not cost the others."""
        with ExitStack() as steps:  # They run last to first.
            if self.model and with_model:
                steps.callback(job.save_model, self.model)
            if self.by is not None:
                steps.callback(self._segments, job, self.by)
            elif self.report:
                steps.callback(job.save_report, self.report)
            if self.predictions:
                steps.callback(job.save_predictions, self.predictions)

    def _segments(self, job: "Job", by: str) -> None:
        from tenfold_service.cli.printing.segments import print_segments

        column = None
        try:
            breakdown = job.diagnostics(by=by)["by"]
            column = breakdown["column"]
        finally:
            if self.report:
                job.save_report(self.report, column)
        if not self.as_json:
            print_segments(breakdown)

    def follow(self, job: "Job") -> NoReturn:
        with self.progress("Queued") as watcher:
            job.wait(progress=watcher, check=False)
        self.conclude(job)

    def conclude(self, job: "Job") -> NoReturn:
        from tenfold_client.results.progress import printable

        error, results = job.document["error"], job.document["results"]
        if results or self.as_json:
            self.show(job.document)
        gate = job.document["gate"]
        is_stopped = gate is not None and not gate["passed"]
        if any(result["scores"] for result in results):
            # The file may be one that is in use: only a model that passed replaces it.
            self.deliver(job, with_model=not (error or is_stopped))
            if self.model and (error or is_stopped):
                why = "failed" if error else "did not pass its gate"
                typer.echo(f"The model was not saved, because the job {why}.", err=True)
        if error and results and sys.stdout.isatty() and not self.as_json:
            raise typer.Exit(FAILED)  # The report on the screen has just said why.
        if error:
            is_refusal = error["status"] < 500 and error["code"] not in RUN_FAULTS
            exit_with(
                printable(with_option_hints(error["detail"])), WRONG_USAGE if is_refusal else FAILED
            )
        if job.status == "cancelled":
            exit_with(f"Job {job.id} was cancelled.", FAILED)
        raise typer.Exit(GATE_NOT_PASSED if is_stopped else 0)

"""Taking a request to its end, on a private service or on one at a URL."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from tenfold_service.cli.errors import WRONG_USAGE, leave
from tenfold_service.cli.outcome import calling, conclude, print_json
from tenfold_service.cli.signals import Signals, Stopped

if TYPE_CHECKING:
    from tenfold_client import Job
    from tenfold_client.progress import Watcher


@dataclass(frozen=True)
class Output:
    as_json: bool
    quiet: bool
    predictions: Path | None

    @contextmanager
    def progress(self, first_words: str) -> Iterator["Watcher | bool"]:
        if self.quiet or not sys.stderr.isatty():
            yield False
        else:
            from tenfold_client.progress import progress_bar

            with progress_bar(first_words) as watcher:
                yield watcher


def in_private(request: dict[str, Any], slots: int | None, output: Output) -> None:
    from tenfold_service.cli.private import private_service, refuse_what_needs_a_server

    refuse_what_needs_a_server(request)
    with Signals() as signals, ExitStack() as stack:
        client = stack.enter_context(private_service(request["dataset"].get("uri"), slots))
        with calling(), signals.interruptible():
            with output.progress("Starting") as watcher:
                job = client.submit_request(request).wait(progress=watcher, check=False)
            conclude(job, output.as_json, output.predictions)


def on_service(request: dict[str, Any], url: str, detach: bool, output: Output) -> None:
    from tenfold_client import Client

    if detach and output.predictions:
        leave("--predictions has no effect with --detach. Use `tenfold jobs follow`.", WRONG_USAGE)
    with Signals() as signals, calling(), Client(url) as client, signals.interruptible():
        dataset = request["dataset"]
        if isinstance(uri := dataset.get("uri"), str) and Path(uri).is_file():
            with output.progress("Uploading"):
                uploaded = client.upload(Path(dataset.pop("uri")), dataset.pop("read", None))
            dataset["id"] = uploaded["id"]
        job = client.submit_request(request)
        if detach:
            (print_json if output.as_json else typer.echo)(
                job.document if output.as_json else job.id
            )
            return
        if not output.quiet:
            typer.echo(f"Job {job.id}", err=True)
        with _cancelled_if_stopped(job), output.progress("Queued") as watcher:
            job.wait(progress=watcher, check=False)
        conclude(job, output.as_json, output.predictions)


@contextmanager
def _cancelled_if_stopped(job: "Job") -> Iterator[None]:
    from tenfold_client.errors import Conflict

    try:
        yield
    except Stopped:
        with suppress(Conflict):
            job.cancel()
            typer.echo(f"Job {job.id} is cancelled.", err=True)
        raise

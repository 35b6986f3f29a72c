"""Taking a request to its end, on a private service or on one at a URL."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import typer

from tenfold_service.cli.errors import WRONG_USAGE, leave
from tenfold_service.cli.outcome import Output, calling, print_json
from tenfold_service.cli.signals import Signals, Stopped


def in_private(request: dict[str, Any], slots: int | None, output: Output) -> None:
    from tenfold_service.cli.private import private_service, refuse_what_needs_a_server

    refuse_what_needs_a_server(request)
    with Signals() as signals, calling(), ExitStack() as service:
        with output.progress("Starting") as watcher:
            client = service.enter_context(private_service(request["dataset"].get("uri"), slots))
            with signals.interruptible():
                job = client.submit_request(request).wait(progress=watcher, check=False)
        if (error := job.document["error"]) and error["code"] == "uri_not_allowed":
            # The service's remedy is a setting that does not apply here.
            reached = error["detail"].partition(" is not under")[0]
            error["detail"] = (
                f"{reached} is outside DATA, which is all that is read. Name it directly."
            )
        with signals.interruptible():
            output.conclude(job)


def on_service(request: dict[str, Any], url: str, detach: bool, output: Output) -> None:
    from tenfold_client import Client

    if detach and output.predictions:
        leave("--predictions has no effect with --detach. Use `tenfold jobs follow`.", WRONG_USAGE)
    with Signals() as signals, calling(), Client(url) as client, signals.interruptible():
        dataset = request["dataset"]
        if isinstance(uri := dataset.get("uri"), str) and os.path.isfile(uri):  # noqa: PTH113
            with output.progress("Uploading"):
                uploaded = client.upload(Path(dataset.pop("uri")), dataset.pop("read", None))
            dataset["id"] = uploaded["id"]
        job = client.submit_request(request)
        if detach:
            if output.as_json:
                print_json(job.document)
            else:
                typer.echo(job.id)
            return
        with job.cancelling(Stopped):
            if not output.quiet:
                typer.echo(f"Job {job.id}", err=True)
            with output.progress("Queued") as watcher:
                job.wait(progress=watcher, check=False)
        output.conclude(job)

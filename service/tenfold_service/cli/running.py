"""Running a request, on a private service or on one at a URL."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import typer

from tenfold_service.cli.exits import WRONG_USAGE, Signals, Stopped, exit_with
from tenfold_service.cli.outcome import Reporter, client_errors, print_json


def on_private_service(request: dict[str, Any], slots: int | None, output: Reporter) -> None:
    from tenfold_service.cli.private import private_service, refuse_what_needs_a_server

    refuse_what_needs_a_server(request)
    with Signals() as signals, client_errors(), ExitStack() as service:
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


def on_service(request: dict[str, Any], url: str, detach: bool, output: Reporter) -> None:
    from tenfold_client import Client

    if detach and (unused := [*output.files, *(["--by"] if output.by else [])]):
        ask = " Ask for the model with --final-model." if output.model else ""
        remedy = f"Use `tenfold jobs follow`.{ask}"
        exit_with(f"{unused[0]} has no effect with --detach. {remedy}", WRONG_USAGE)
    with Signals() as signals, client_errors(), Client(url) as client, signals.interruptible():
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

"""A service for one job, inside this process. It shares nothing with any deployment."""

import gc
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from tenfold.machine import default_slots
from tenfold_service.cli.exits import WRONG_USAGE, exit_with, ignoring_ctrl_c, operator_settings
from tenfold_workers.spawning import spawning

if TYPE_CHECKING:
    from tenfold_client import Client

DEPLOYMENT_VARIABLES = {
    f"TENFOLD_{name}"
    for name in ("HOME", "DATABASE_URL", "BROKER_URL", "STORE_URL", "API_KEY", "ALLOWED_URIS")
}


def refuse_what_needs_a_server(request: dict[str, Any]) -> None:
    """Here a gate on earlier jobs would always pass, and an external model wait for ever."""

    def any_has(field: str, key: str, kind: type) -> bool:
        items = request.get(field)
        found = [i.get(key) for i in items if isinstance(i, dict)] if type(items) is list else []
        return any(value and isinstance(value, kind) for value in found)

    for what, present in {
        "dataset.id": request["dataset"].get("id"),
        "A gate's not_worse_than": any_has("gate", "not_worse_than", str),
        "An external model": any_has("models", "external", bool),
        "A webhook": request.get("webhook"),
        "A pool": request.get("pool") not in (None, "default"),
    }.items():
        if present:
            remedy = "Start one with `tenfold serve`, and pass --url."
            exit_with(f"{what} needs a service that outlasts this command. {remedy}", WRONG_USAGE)


@contextmanager
def private_service(uri: object, slots: int | None) -> Iterator["Client"]:
    """It may read `uri` and nothing else. The operator's limits and connections still apply."""
    for name in [name for name in os.environ if name.upper() in DEPLOYMENT_VARIABLES]:
        del os.environ[name]
    with ExitStack() as stack:
        home = stack.enter_context(TemporaryDirectory(prefix="tenfold-"))
        with ignoring_ctrl_c():
            stack.enter_context(spawning())
        # Imports make no garbage, so searching them for it only slows the start and the exit.
        gc.disable()
        key = secrets.token_urlsafe()
        os.environ |= {"TENFOLD_HOME": home, "TENFOLD_API_KEY": key}
        settings = stack.enter_context(operator_settings())
        settings.allowed_uris = [uri] if isinstance(uri, str) else []

        from tenfold_client import Client
        from tenfold_service.logs import configure_logs
        from tenfold_service.runtime import running

        configure_logs(logging.ERROR)
        address = ("127.0.0.1", 0)
        parts = stack.enter_context(
            running(settings, address, slots or default_slots(), migrating=True)
        )
        gc.freeze()
        gc.enable()
        yield stack.enter_context(Client(parts.url, key, trust_env=False))

"""Work on a table's rows that a request asks for. The API does it outside its own process."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple, cast

from tenfold.db.deployment import Deployment
from tenfold.storage.store import Store

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
PAST_A_LIMIT = ("read_out_of_memory", "read_timeout")


def bounded(
    deployment: Deployment,
    action: Callable[[Store, *Arguments], T],
    *arguments: *Arguments,
    seconds: float | None = None,
) -> T:
    """Calls a module's function where limits on memory and time can stop it.

    It gets the store, but no database, and should return something small.
    """
    if deployment.isolate is None:
        return action(deployment.store, *arguments)
    seconds = seconds or deployment.settings.read_timeout_seconds
    return cast(T, deployment.isolate(action, arguments, seconds))

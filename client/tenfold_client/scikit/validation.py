"""The three functions, and the choice of where they run. scikit-learn is imported on a call."""

import atexit
import os
import warnings
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from tenfold_client.client import Client
from tenfold_client.errors import CannotSend, InvalidRequest, JobFailed
from tenfold_client.scikit.notices import RanLocallyWarning

if TYPE_CHECKING:
    from numpy.typing import NDArray

Fallback = Literal["warn", "raise"]
# The service's refusals are ValueErrors. The rest come from arguments that are unlike any known
# here, or wrong: scikit-learn then has the answer, or the error that its users know.
LEFT_TO_SCIKIT_LEARN = (JobFailed, ValueError, TypeError, LookupError, AttributeError)


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    client: Client | None = None,
    fallback: Fallback = "warn",
    **options: Any,
) -> dict[str, Any]:
    """`sklearn.model_selection.cross_validate`, with its options and its answer.

    It runs in the service, by default that of `Client()`, where that gives the same numbers.
    Otherwise it runs here with a `RanLocallyWarning`, or with `fallback="raise"` raises
    `CannotSend`.
    """
    results: dict[str, Any] = _run("cross_validate", estimator, X, y, options, client, fallback)
    return results


def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    client: Client | None = None,
    fallback: Fallback = "warn",
    **options: Any,
) -> "NDArray[Any]":
    """`sklearn.model_selection.cross_val_score`, run as `cross_validate` is."""
    scores: NDArray[Any] = _run("cross_val_score", estimator, X, y, options, client, fallback)
    return scores


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    client: Client | None = None,
    fallback: Fallback = "warn",
    **options: Any,
) -> Any:
    """`sklearn.model_selection.cross_val_predict`, run as `cross_validate` is."""
    return _run("cross_val_predict", estimator, X, y, options, client, fallback)


def _run(
    name: str,
    estimator: Any,
    X: Any,
    y: Any,
    options: dict[str, Any],
    client: Client | None,
    fallback: Fallback,
) -> Any:
    from sklearn import model_selection

    if fallback not in ("warn", "raise"):
        raise InvalidRequest("invalid_option", f"fallback is 'warn' or 'raise', not {fallback!r}.")
    variables = (os.environ.get(each) for each in ("TENFOLD_URL", "TENFOLD_API_KEY"))
    client = client or _default_client(os.getpid(), *variables)
    offer = client.offer()
    try:
        offer.check_scikit_learn()
        from tenfold_client.scikit.calls import run_in_service

        answer, notices = run_in_service(name, estimator, X, y, options, client, offer)
    except LEFT_TO_SCIKIT_LEARN as error:
        why = _reason(error)
        if fallback == "raise":
            raise CannotSend("cannot_send", why) from error
    else:
        for notice in notices:
            warnings.warn(notice, stacklevel=3)
        return answer
    message = f"{name} runs in scikit-learn here, and not in the service. {why}"
    warnings.warn(message, RanLocallyWarning, stacklevel=3)
    return getattr(model_selection, name)(estimator, X, y, **options)


def _reason(error: Exception) -> str:
    if isinstance(error, CannotSend):
        return error.detail
    if isinstance(error, InvalidRequest | JobFailed):
        return f"The service answered {error.code}: {error.detail}"
    return f"Its arguments raised {type(error).__name__}: {error}"


@cache
def _default_client(process: int, url: str | None, api_key: str | None) -> Client:
    """Kept for its connection and its catalog. A forked process must not share the first."""
    client = Client(url, api_key)
    atexit.register(client.close)
    return client

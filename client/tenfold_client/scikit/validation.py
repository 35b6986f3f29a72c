"""`cross_validate` and `cross_val_score`. Their libraries are imported when they are called."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from tenfold_client.client import Client
from tenfold_client.errors import cannot_send

if TYPE_CHECKING:
    from numpy.typing import NDArray


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: float | str = float("nan"),
    client: Client | None = None,
) -> dict[str, Any]:
    """`sklearn.model_selection.cross_validate`, with the fits run by a service.

    `client` defaults to `Client()`. `n_jobs` and `pre_dispatch` are the service's to decide,
    and `verbose` shows progress. A fit that fails raises `JobFailed`, whatever `error_score` is.
    """
    import pandas as pd
    from sklearn.base import is_classifier
    from sklearn.metrics import check_scoring
    from sklearn.model_selection import check_cv
    from sklearn.utils import indexable

    from tenfold_client.scikit.evaluation import Evaluation
    from tenfold_client.scikit.splits import SplitPlan, method_of, plans_for, seeded

    if return_estimator:
        raise cannot_send("return_estimator=True", "Fitted models stay on the service.")
    if y is None:
        raise cannot_send("a job without y", "Tenfold scores classifiers and regressors.")
    if scoring is not None:
        check_scoring(estimator, scoring)
    params = dict(params or {})
    groups = params.pop("groups", groups)
    X, y, groups, weights = indexable(X, y, groups, _weights(estimator, params))
    evaluation = Evaluation(estimator, X, y, weights, scoring, return_train_score)

    splitter = seeded(check_cv(cv, y, classifier=is_classifier(estimator)))
    splits = splitter.split(X, y, groups)
    if return_indices:
        splits = list(splits)
    method = method_of(splitter, is_classifier(estimator))
    plans = [SplitPlan(method)] if method else plans_for(splits, len(y))

    with ExitStack() as stack:
        client = client or stack.enter_context(Client())
        jobs = [
            stack.enter_context(evaluation.submit(client, plan).cancelling(BaseException))
            for plan in plans
        ]
        rows = [
            row
            for job, plan in zip(jobs, plans, strict=True)
            for row in evaluation.results(job.wait(progress=verbose > 0), plan, error_score)
        ]
    results: dict[str, Any] = {
        str(key): column.to_numpy(float, copy=True) for key, column in pd.DataFrame(rows).items()
    }
    if return_indices:
        results["indices"] = dict(zip(("train", "test"), zip(*splits, strict=True), strict=True))
    return results


def cross_val_score(estimator: Any, X: Any, y: Any = None, **options: Any) -> "NDArray[Any]":
    """`sklearn.model_selection.cross_val_score`: the `test_score` of `cross_validate`."""
    scores: NDArray[Any] = cross_validate(estimator, X, y, **options)["test_score"]
    return scores


def _weights(estimator: Any, params: dict[str, Any]) -> Any:
    """The one fit parameter that can be sent: the weights of the step that predicts."""
    from sklearn import get_config

    key = "sample_weight"
    final, path = estimator, ""
    while hasattr(final, "steps"):
        path += f"{final.steps[-1][0]}__"
        final = final.steps[-1][1]
    for name in params.keys() - {path + key}:
        raise cannot_send(f"the fit parameter {name!r}", f"Only {path + key!r} can be sent.")
    if params and (get_config()["enable_metadata_routing"] or hasattr(final, "param_grid")):
        remedy = "Client.evaluate(weight=...) weighs both the fits and the scores."
        raise cannot_send("weights under metadata routing or in a search", remedy)
    return params.get(path + key)

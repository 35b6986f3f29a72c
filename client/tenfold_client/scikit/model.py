"""An estimator as a job's model. A `GridSearchCV` becomes nested cross-validation."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV, check_cv

from tenfold_client.documents import Json
from tenfold_client.errors import cannot_send
from tenfold_client.request.estimators import describe_estimator, encode
from tenfold_client.scikit.scorers import default_scorer, service_computes
from tenfold_client.scikit.splits import method_of, seeded
from tenfold_client.scikit.table import ONLY_COLUMN


def model_of(estimator: Any, X: Any, y: Any) -> Json:
    columns = X if hasattr(X, "shape") else None
    if type(estimator) is not GridSearchCV:
        return _unprocessed(describe_estimator(estimator, columns))
    if not isinstance(estimator.param_grid, Mapping) or estimator.refit is not True:
        remedy = "Give it one dict as its param_grid, and leave refit true."
        raise cannot_send("a GridSearchCV with several grids or its own refit", remedy)
    classifier = is_classifier(estimator)
    cv = method_of(seeded(check_cv(estimator.cv, y, classifier=classifier)), classifier)
    # The service would choose by a pooled score under these, where scikit-learn takes the mean.
    if cv is None or cv["method"].startswith("leave_"):
        remedy = "Give it a number of folds, or a k-fold, shuffle or time-series splitter."
        raise cannot_send(f"a GridSearchCV with cv={estimator.cv!r:.80}", remedy)
    # scikit-learn tries the combinations in this order, and a tie goes to the first.
    grid = encode(dict(sorted(estimator.param_grid.items())), "the param_grid")
    tune = {"grid": grid, "cv": cv}
    return _unprocessed(describe_estimator(estimator.estimator, columns)) | {"tune": tune}


def _unprocessed(model: Json) -> Json:
    """A Pipeline would be given a table, so one that starts from texts has that step taken out."""
    match model:
        case {"params": {"steps": [[_, {"estimator": str(name), "params": params}], *rest]}}:
            if name.endswith("Vectorizer"):
                step = {"transformer": name, "params": params, "columns": [ONLY_COLUMN]}
                return model | {"params": {"steps": rest}, "preprocess": [step]}
    return model | {"preprocess": "none"}


def choosing_metric(estimator: Any, classes: Any) -> list[str]:
    """What must come first among the job's metrics, if anything."""
    if type(estimator) is not GridSearchCV:
        return []
    if not service_computes(scorer := default_scorer(estimator), classes):
        raise cannot_send(f"a GridSearchCV that chooses by {scorer!r:.80}", "Name another scorer.")
    return [scorer]

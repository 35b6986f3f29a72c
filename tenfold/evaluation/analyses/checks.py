"""Checking the analyses that a request asks for, before any of them runs."""

from typing import Any

from tenfold.evaluation.analyses.base import JobSize, ModelAnalysis, Work
from tenfold.evaluation.analyses.registry import requested_analyses
from tenfold.evaluation.core.candidates import Candidate, candidates_of
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.splitters import measure, settle
from tenfold.evaluation.validation.auto_split.methods import concrete
from tenfold.evaluation.validation.models import default_models
from tenfold.evaluation.validation.resolve import load_rows
from tenfold.spec.limits import LIMITS
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError, pointer_to
from tenfold.spec.request import JobRequest


def check_analyses(request: JobRequest, table: Any = None) -> JobRequest:
    """The request with its analyses' defaults filled in. With a `table`, their work is counted."""
    if not (analyses := requested_analyses(request)):
        return request
    data = None if table is None else load_rows(request, table)
    models = request.models or ([] if data is None else default_models(data.task, data))
    if candidates := candidates_of(models):  # The default models depend on the rows.
        for key, analysis in analyses.items():
            _check_model(analysis.model, candidates, pointer_to("/analyses", key))
    if data is not None:
        _check_work(analyses, _size(request, data, len(candidates)))
    options = {key: analysis.to_json() for key, analysis in analyses.items()}
    return request.model_copy(update={"analyses": options})


def _check_model(name: str | None, candidates: list[Candidate], pointer: str) -> None:
    eligible = [each for each in candidates if name in (None, each.name)]
    if name is not None and not eligible:
        hint = suggestion(name, [each.name for each in candidates])
        detail = f"This job has no model {name!r}. {hint}"
        raise TenfoldError("unknown_model", detail, f"{pointer}/model")
    if all(each.spec.external for each in eligible):
        detail = f"{eligible[0].name!r} runs elsewhere, and this analysis would have to fit it."
        raise TenfoldError("model_is_external", detail, f"{pointer}/model")


def _size(request: JobRequest, data: Data, models: int) -> JobSize:
    splits = measure(settle(concrete(request.cv, data), data), data)
    one_model = Work(splits.count, splits.test_rows * (1 + len(data.classes)))
    return JobSize(one_model, models, len(data.features))


def _check_work(analyses: dict[str, ModelAnalysis], size: JobSize) -> None:
    total = size.one_model.times(size.models)
    for key, analysis in analyses.items():
        added = analysis.work(size)
        total = Work(total.fits + added.fits, total.values + added.values)
        for what, count, limit in (
            ("fold results", total.fits, LIMITS.fold_results),
            ("predicted values", total.values, LIMITS.predictions),
        ):
            if count > limit:
                detail = (
                    f"With {key}, this job would compute {count:,} {what}; the limit is "
                    f"{limit:,}. Ask less of the analysis, or use fewer folds, rows or models."
                )
                raise TenfoldError("job_too_large", detail, pointer_to("/analyses", key))

"""The change to a job's request that one of its findings recommends."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tenfold.evaluation.core.candidates import candidates_of
from tenfold.evaluation.estimators import catalog
from tenfold.spec.cv import FoldOptions, KFold, LeaveOneOut, LeavePOut, splits_by_time
from tenfold.spec.job import Job
from tenfold.spec.names import quoted
from tenfold.spec.scores import Finding

Body = dict[str, Any]
MORE_ITERATIONS = 10


@dataclass(frozen=True)
class Remedy:
    how: str
    """Follows the words "Run again"."""
    apply: Callable[[Body, list[str]], None]
    """Changes the request's JSON, given the names of the table's columns."""
    reads_again: bool = False


def _unlist(body: Body, names: list[str]) -> None:
    """Takes columns out of every list of features, and out of the steps that name them."""

    def remaining(holder: Body, key: str) -> bool:
        if key not in holder:
            return True
        if others := [name for name in holder.pop(key) if name not in names]:
            holder[key] = others
        return bool(others)

    remaining(body["cv"], "copies_differ_in")
    remaining(body["dataset"], "features")
    for model in body["models"]:
        remaining(model, "features")
        remaining(model, "exclude")
        if isinstance(steps := model.get("preprocess"), list):
            model["preprocess"] = [step for step in steps if remaining(step, "columns")]


def _without(job: Job, finding: Finding) -> Remedy | None:
    lists = [job.request.dataset.features, *(model.features for model in job.request.models)]
    lists.append([each.column for each in job.preprocessing or ()])
    if any(each and set(each) <= set(finding.columns) for each in lists):
        return None  # No feature would be left, or an emptied list would stand for all others.

    def apply(body: Body, _: list[str]) -> None:
        _unlist(body, finding.columns)
        if "features" not in (dataset := body["dataset"]):
            dataset["exclude"] = [*dataset.get("exclude", ()), *finding.columns]

    return Remedy(f"without {quoted(finding.columns)}", apply)


def _without_ids(job: Job, finding: Finding) -> Remedy | None:
    """`auto` has already left them out, unless they are listed."""
    models = job.request.models
    listed = {name for model in models for name in model.features or ()}
    listed.update(job.request.dataset.features or ())
    was_used = listed.intersection(finding.columns) or any(m.preprocess != "auto" for m in models)
    return _without(job, finding) if was_used else None


def _split_by(body: Body, method: str, **options: Any) -> None:
    """Another method, with the options that mean the same in it."""
    was, kept = body["cv"], ["final_test_size"]
    kept += ["n_splits"] if was["method"] in ("kfold", "stratified_kfold", "time_series") else []
    if method != "time_series":
        kept += ["seed", "repeats", "test_folds", "keep_copies_together", "copies_differ_in"]
    body["cv"] = {key: was[key] for key in kept if key in was} | {"method": method, **options}


def _tune_like_the_job(body: Body, _: list[str]) -> None:
    for model in body["models"]:
        model.get("tune", {}).pop("cv", None)


def _by_group(_: Job, finding: Finding) -> Remedy:
    def apply(body: Body, _: list[str]) -> None:
        _unlist(body, finding.columns[:1])
        body["dataset"]["group"] = finding.columns[0]
        if body["cv"]["method"] == "predefined":
            _split_by(body, "stratified_kfold")

    return Remedy(f"grouped by {quoted(finding.columns[:1])}", apply)


def _by_time(_: Job, finding: Finding) -> Remedy:
    def apply(body: Body, columns: list[str]) -> None:
        dataset = body["dataset"]
        dataset["time"] = finding.columns[0]
        if (group := dataset.pop("group", None)) and "features" not in dataset:
            dataset["exclude"] = [*dataset.get("exclude", ()), group]  # It was no feature before.
        _split_by(body, "time_series")
        _tune_like_the_job(body, columns)

    return Remedy(f"split by {quoted(finding.columns[:1])}", apply)


def _copies_together(job: Job, finding: Finding) -> Remedy | None:
    def apply(body: Body, columns: list[str]) -> None:
        ref = job.request.dataset
        others = {ref.target, ref.group, ref.weight, body["cv"].get("column"), *(ref.exclude or ())}
        features = ref.features or [name for name in columns if name not in others]
        if not isinstance(job.request.cv, FoldOptions):
            _split_by(body, "stratified_kfold")
        compared = set(finding.columns)
        differing = [name for name in features if name not in compared]
        body["cv"] |= {"keep_copies_together": True, "copies_differ_in": differing or None}

    return None if job.request.dataset.time else Remedy("with copies kept together", apply)


def _shuffled(*_: object) -> Remedy:
    return Remedy("on shuffled folds", lambda body, _: _split_by(body, "stratified_kfold"))


def _at_random(job: Job, finding: Finding) -> Remedy | None:
    """Undoes the group or the time that `auto` chose, which a change of method alone would keep."""
    ref = job.request.dataset
    role = next((each for each in ("group", "time") if [getattr(ref, each)] == finding.columns), "")

    def apply(body: Body, _: list[str]) -> None:
        del body["dataset"][role]
        body["dataset"].pop("series", None)
        body.pop("skip_empty_group_or_time", None)
        if "room for fewer" in finding.message:
            del body["cv"]["n_splits"]
        _split_by(body, "stratified_kfold")

    return Remedy("on plain random folds", apply) if role else None


def _stratified(job: Job, _: Finding) -> Remedy | None:
    cv = job.request.cv
    is_even = isinstance(cv, LeaveOneOut | LeavePOut) or (
        isinstance(cv, KFold) and cv.is_stratified()
    )
    if is_even or job.request.dataset.time or splits_by_time(cv, False):
        return None
    return Remedy("on stratified folds", _shuffled().apply)


def _tuned_by_time(job: Job, finding: Finding) -> Remedy | None:
    return Remedy("tuned by time", _tune_like_the_job) if "tune.cv" in finding.message else None


def _more_iterations(job: Job, _: Finding) -> Remedy | None:
    stalled = [r.model for r in job.results if any("ConvergenceWarning" in w for w in r.warnings)]
    pointers = {each.pointer for each in candidates_of(job.request.models) if each.name in stalled}
    limits = {}
    for at, model in enumerate(job.request.models):
        if f"/models/{at}" in pointers:
            defaults = next(
                (e.params for e in catalog.estimators() if e.name == model.estimator), {}
            )
            limit = (defaults | model.params).get("max_iter")
            is_searched = "max_iter" in set[str]().union(*model.grids, *model.tune_grids)
            if isinstance(limit, int) and limit > 0 and not is_searched:
                limits[at] = limit * MORE_ITERATIONS

    def apply(body: Body, _: list[str]) -> None:
        for at, limit in limits.items():
            model = body["models"][at]
            model["params"]["max_iter"] = limit
            if "max_iter=" in model.get("name", ""):  # It was made from the old limit.
                del model["name"]

    return Remedy("with a higher max_iter", apply) if limits else None


def _as_categories(_: Job, finding: Finding) -> Remedy:
    def apply(body: Body, _: list[str]) -> None:
        types = body["dataset"].setdefault("read", {}).setdefault("types", {})
        types |= dict.fromkeys(finding.columns, "category")

    return Remedy(f"with {quoted(finding.columns)} read as labels", apply, reads_again=True)


def _as_missing(_: Job, finding: Finding) -> Remedy | None:
    def apply(body: Body, _: list[str]) -> None:
        body["dataset"].setdefault("read", {}).setdefault("missing", []).extend(finding.values)

    how = f"with {' and '.join(finding.values)} read as missing"
    return Remedy(how, apply, reads_again=True) if finding.values else None


REMEDIES: dict[str, Callable[[Job, Finding], Remedy | None]] = {
    "target_leak": _without,
    "id_column": _without_ids,
    "possible_groups": _by_group,
    "possible_time_order": _by_time,
    "duplicate_rows": _copies_together,
    "sorted_rows": _shuffled,
    "split_chosen": _at_random,
    "rare_class": _stratified,
    "inner_split_ignores_groups": _tuned_by_time,
    "not_converged": _more_iterations,
    "possible_codes": _as_categories,
    "missing_code": _as_missing,
}
ABOUT_COLUMNS = (_without, _by_group, _by_time, _as_categories)


def remedy_of(job: Job, finding: Finding) -> Remedy | None:
    find = REMEDIES.get(finding.code)
    if find is None or (find in ABOUT_COLUMNS and not finding.columns):
        return None
    return find(job, finding)


def remedied(job: Job, code: str | None, columns: list[str]) -> tuple[Body, Remedy | None]:
    """The job's request as JSON, with the remedy of its finding that has this code."""
    body = job.request.to_json()
    remedies = (remedy_of(job, each) for each in job.findings if each.code == code)
    if remedy := next(filter(None, remedies), None):
        remedy.apply(body, columns)
    return body, remedy

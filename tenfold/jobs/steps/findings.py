"""A job's findings: those about its data and models, and those about how it ran."""

from collections.abc import Iterator

from tenfold.evaluation.data import Column
from tenfold.evaluation.faults import dispensable
from tenfold.evaluation.findings import data_findings
from tenfold.evaluation.models.checks import model_findings
from tenfold.evaluation.roles import role_columns
from tenfold.jobs.opened import OpenedJob
from tenfold.spec.job import Result
from tenfold.spec.scores import Finding

MANY_RESULTS = 3
MISSING_IN_R = "NA"  # The reader keeps it among labels, where it may be Namibia.


def job_findings(job: OpenedJob, results: list[Result]) -> Iterator[Finding]:
    request, data, table = job.request, job.data, job.table
    if dropped := table.num_rows - len(job.all_data):
        yield Finding(
            code="rows_dropped",
            message=f"{dropped:,} of {table.num_rows:,} rows have no {request.dataset.target!r} "
            "and were left out. The scores hold for rows like the others; check why these lack it.",
            columns=[request.dataset.target],
        )
    if MISSING_IN_R in data.classes:
        yield Finding(
            code="missing_as_class",
            message=f"{MISSING_IN_R!r} is scored as a class of {request.dataset.target!r}. If it "
            "means that the value is missing, list it in read.missing.",
            columns=[request.dataset.target],
        )
    yield from _checked(job)

    stalled = [r.model for r in results if any("ConvergenceWarning" in w for w in r.warnings)]
    if stalled:
        yield Finding(
            code="not_converged",
            message=f"{', '.join(stalled[:10])} stopped before converging in some folds, so the "
            "scores may understate the model. Raise max_iter, or scale the features.",
        )
    scored = sum(result.rank is not None for result in results)
    if scored >= MANY_RESULTS and job.final_test is None:
        yield Finding(
            code="selection_bias",
            message=f"The best of {scored} models was picked on the folds that scored it, so its "
            "score is optimistic. To report it, use tune, or set cv.final_test_size.",
        )


def _checked(job: OpenedJob) -> list[Finding]:
    request, data, table = job.request, job.data, job.table
    with dispensable("Checking the data and the models"):
        used = role_columns(request).union(column.name for column in data.features)
        others = [Column.of(table, n).take(data.rows) for n in table.column_names if n not in used]
        named = request.dataset.model_dump(include={"target", "time"})
        found = data_findings(data, request.cv, job.folds, others, **named)
        return found + model_findings(request.models, data)
    message = (
        "The checks for leaks, ids, copies and groups could not run, so look for those yourself. "
        "The scores are not affected, and the worker's log has the cause."
    )
    return [Finding(code="checks_failed", message=message)]

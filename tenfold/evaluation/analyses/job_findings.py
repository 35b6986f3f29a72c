"""A job's findings: those about its data and models, and those about how it ran."""

from collections.abc import Iterator

from tenfold.evaluation.analyses.runs import PreparedJob
from tenfold.evaluation.core.errors import warn_on_error
from tenfold.evaluation.findings import data_findings
from tenfold.evaluation.validation.models import model_findings
from tenfold.evaluation.validation.roles import needed_columns, unused_columns
from tenfold.spec.job import Result
from tenfold.spec.scores import Finding


def job_findings(job: PreparedJob, results: list[Result]) -> Iterator[Finding]:
    request, table = job.request, job.table
    if dropped := table.num_rows - len(job.all_data):
        lacking = [name for name in needed_columns(request).values() if table[name].null_count]
        names = " or ".join(map(repr, lacking))
        yield Finding(
            code="rows_dropped",
            message=f"{dropped:,} of {table.num_rows:,} rows have no {names} "
            "and were left out. The scores hold for rows like the others; check why these lack it.",
            columns=lacking,
        )
    yield from job.split_choice.added_to(_checked(job))

    stalled = [r.model for r in results if any("ConvergenceWarning" in w for w in r.warnings)]
    if stalled:
        yield Finding(
            code="not_converged",
            message=f"{', '.join(stalled[:10])} stopped before converging in some folds, so the "
            "scores may understate the model. Raise max_iter, or scale the features.",
        )


def _checked(job: PreparedJob) -> list[Finding]:
    request, data, table = job.request, job.data, job.table
    with warn_on_error("Checking the data and the models"):
        others = unused_columns(request, data, table)
        named = request.dataset.model_dump(include={"target", "time", "group"})
        found = data_findings(data, request.cv, job.folds, others, models=request.models, **named)
        return found + model_findings(request.models, data)
    message = (
        "The checks for leaks, ids, copies and groups could not run, so look for those yourself. "
        "The scores are not affected, and the worker's log has the cause."
    )
    return [Finding(code="checks_failed", message=message)]

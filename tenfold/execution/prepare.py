"""Before the first fold: fill in the request, and store the splits."""

from dataclasses import replace

from tenfold import __version__
from tenfold.evaluation.analyses.checks import check_analyses
from tenfold.evaluation.estimators.catalog import library_versions
from tenfold.evaluation.splitters import make_folds, set_aside
from tenfold.evaluation.validation.gate_rules import check_rules
from tenfold.evaluation.validation.resolve import resolve
from tenfold.execution.advance import advance
from tenfold.execution.messages import Prepared
from tenfold.execution.opened import FINAL_TEST_FILE, FOLDS_FILE, SPLIT_CHOICE_FILE, OpenedJob
from tenfold.execution.workspace import Workspace
from tenfold.spec.precedent import Precedent
from tenfold.spec.request import JobRequest
from tenfold.storage.job_files import write_folds
from tenfold.storage.job_ref import JobRef


def prepare(workspace: Workspace, ref: JobRef, precedent: Precedent | None) -> Prepared:
    store = workspace.store
    table = OpenedJob(ref, store).table
    request, all_data, choice = resolve(ref.request, table, precedent)
    request = check_analyses(request, table)
    check_rules(request)

    # As later units will read it from the database, so that they find this job already open.
    job = workspace.open(replace(ref, request=JobRequest.model_validate(request.to_json())))
    job.table, job.all_data = table, all_data
    job.final_test = set_aside(request.cv, all_data)
    job.folds = make_folds(request.cv, job.data)
    write_folds(store, ref.file(FOLDS_FILE), job.folds)
    if job.final_test is not None:
        write_folds(store, ref.file(FINAL_TEST_FILE), job.final_test)
    if choice is not None:
        with store.writing(ref.file(SPLIT_CHOICE_FILE)) as path:
            path.write_bytes(choice.model_dump_json().encode())
    return _with_first_runs(workspace, job)


def prepare_again(workspace: Workspace, ref: JobRef) -> Prepared:
    """On other versions, with the same request and splits."""
    return _with_first_runs(workspace, workspace.open(ref))


def _with_first_runs(workspace: Workspace, job: OpenedJob) -> Prepared:
    request = job.request
    first_runs = advance(workspace, job.ref, {})
    assert isinstance(first_runs, list)
    return Prepared(
        job=job.ref,
        versions={"tenfold": __version__, **library_versions(request.models, request.metrics)},
        folds=job.folds.count,
        names=[candidate.name for candidate in job.candidates],
        runs=first_runs,
    )

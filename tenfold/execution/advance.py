"""When a job has nothing left to run: ask its analyses for more, or else for their reports."""

from collections import Counter
from functools import partial
from hashlib import sha256

from tenfold.evaluation.analyses.base import FinishedRuns
from tenfold.evaluation.analyses.finished import FinishedModel
from tenfold.evaluation.analyses.registry import next_runs, outcome_of
from tenfold.evaluation.analyses.runs import Run
from tenfold.evaluation.core.candidates import Candidate
from tenfold.execution.messages import NewRun
from tenfold.execution.opened import OpenedJob
from tenfold.execution.plan import spans_of
from tenfold.execution.reuse_keys import reuse_keys
from tenfold.execution.workspace import Workspace
from tenfold.queue.work import RunRef
from tenfold.spec.job import CROSS_VALIDATION, Outcome
from tenfold.storage.job_files import read_batches
from tenfold.storage.job_ref import JobRef, StoredModel, StoredRuns


def advance(
    workspace: Workspace, ref: JobRef, stored: StoredRuns, out_of_time: bool = False
) -> list[NewRun] | Outcome:
    job = workspace.open(ref)
    for model in stored.get(CROSS_VALIDATION, {}).values():
        assert model.error or job.request.race or model.folds == job.folds.count
    models = {
        run: [_finished(job, job.candidates[at], model) for at, model in of_run.items()]
        for run, of_run in stored.items()
    }
    known, best_file = {}, _best_file(ref, stored)
    is_later = len(stored) > 1 and len(job.candidates) > 1
    if is_later and job.store.exists(best_file):
        known["best"] = job.candidates[int(job.store.local(best_file).read_text())]
    finished = FinishedRuns(job, models, _memo=(memo := dict(known)))
    if not out_of_time and (runs := next_runs(job, finished)):
        if not known and len(job.candidates) > 1 and (best := memo.get("best")):
            with job.store.writing(best_file) as path:
                path.write_text(str(best.index))
        return [_new_run(job, run, stored) for run in runs]
    outcome = outcome_of(job, finished)
    if job.request.gate is None:  # Else the gate is judged next, on the same data.
        workspace.close(ref)
    return outcome


def _best_file(ref: JobRef, stored: StoredRuns) -> str:
    """Keeps the winner from one advance to the next, as ranking reads every model's predictions.

    It is named by those, so a job that starts again ranks again.
    """
    files = sorted(
        file for each in stored.get(CROSS_VALIDATION, {}).values() for file in each.files
    )
    return ref.file(f"best-{sha256(repr(files).encode()).hexdigest()}.txt")


def _finished(job: OpenedJob, candidate: Candidate, stored: StoredModel) -> FinishedModel:
    engine_folds = Counter[str]()
    for output in stored.outputs:
        engine_folds[output.engine] += output.folds
    warnings = sorted({each for output in stored.outputs for each in output.warnings})
    load = partial(read_batches, job.store, stored.files, candidate.index, candidate)
    return FinishedModel(candidate, stored.error, engine_folds, warnings, load)


def _new_run(job: OpenedJob, run: Run, stored: StoredRuns) -> NewRun:
    ref = RunRef(run.name, run.view.pack(), run.collector.pack() if run.collector else None)
    count, keys = job.context(ref).folds.count, reuse_keys(job, ref, run.candidates)
    if run.folds is None:
        return NewRun(ref, count, keys, [[0, count]])
    so_far = stored.get(run.name, {}).get(run.candidates[0].index, StoredModel())
    return NewRun(ref, count, keys, spans_of(run.folds), so_far.folds)

"""Finding predictions that another job has already made."""

from collections.abc import Sequence
from functools import cache, partial

from sqlalchemy import select

from tenfold.db.deployment import Deployment
from tenfold.db.outputs import stored_runs
from tenfold.db.tables import run_models
from tenfold.execution.messages import NewRun
from tenfold.spec.request import JobRequest
from tenfold.storage.job_ref import StoredModel


def reusable(
    deployment: Deployment, request: JobRequest, runs: Sequence[NewRun]
) -> dict[str, StoredModel]:
    """By reuse key: the latest outputs that have as many folds as are needed."""
    if not request.cache or request.train_scores:
        return {}
    folds = {
        key: run.folds_before + run.folds_now for run in runs for key in run.reuse_keys.values()
    }
    # A schedule on unchanged data leaves thousands of jobs with one key; the latest few will do.
    same_key = run_models.c.reuse_key.in_(folds)
    latest = select(run_models.c.job).where(same_key).distinct().order_by(run_models.c.job.desc())
    matches = (
        select(*run_models.c["reuse_key", "job", "run", "model"])
        .where(same_key, run_models.c.job.in_(latest.limit(20 + len(folds)).correlate(None)))
        .order_by(run_models.c.job.desc())
    )
    found: dict[str, StoredModel] = {}
    with deployment.database.reading() as connection:
        runs_of = cache(partial(stored_runs, connection))
        for key, job, run, model in connection.execute(matches).all():
            stored = key not in found and runs_of(job).get(run, {}).get(model)
            if stored and stored.folds >= folds[key]:
                found[key] = stored
    return found

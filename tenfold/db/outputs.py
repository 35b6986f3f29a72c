"""Finding the predictions that a job has stored."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from tenfold.db.deployment import Deployment
from tenfold.db.tables import outputs, run_models
from tenfold.spec.problem import Problem
from tenfold.storage.job_ref import StoredModel, StoredOutput, StoredRuns


def stored_runs(
    connection: Connection, job: int, models: Collection[int] | None = None
) -> StoredRuns:
    """Every run that the job has started. With `models`, only what concerns those."""
    started = select(*run_models.c["run", "model", "error"]).filter_by(job=job)
    files = select(*outputs.c["run", "model", "file", "engine", "folds", "warnings"])
    files = files.filter_by(job=job)
    if models is not None:
        started = started.where(run_models.c.model.in_(models))
        files = files.where(outputs.c.model.in_(models))
    # Outputs are read first: each one's model was recorded before it, so each finds its model.
    written, runs = connection.execute(files).all(), StoredRuns()
    for run, model, error in connection.execute(started.order_by(run_models.c.model)):
        runs.setdefault(run, {})[model] = StoredModel(error and Problem(**error))
    for run, model, *output in written:
        if run in runs:  # Unless the job has been deleted since.
            runs[run][model].outputs.append(StoredOutput(model, *output))
    return runs


def read_stored_runs(deployment: Deployment, job: int) -> StoredRuns:
    with deployment.database.reading() as connection:
        return stored_runs(connection, job)

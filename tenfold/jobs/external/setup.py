"""What a caller needs to fit an external model as the service would: rows, columns and classes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from tenfold.db.deployment import Deployment
from tenfold.evaluation.core.candidates import columns_seen, own_data
from tenfold.evaluation.metrics.registry import metric_named
from tenfold.evaluation.splitters.layouts import TrainsOnRest
from tenfold.execution.opened import OpenedJob
from tenfold.jobs.bounded import bounded
from tenfold.jobs.exports import open_job
from tenfold.jobs.spooling import Part, TableStream, spooled
from tenfold.spec.external import ExternalSetup, Output
from tenfold.spec.limits import LIMITS
from tenfold.spec.problem import TenfoldError
from tenfold.storage.job_ref import JobRef
from tenfold.storage.store import Store

USED_BY_METRIC: dict[str, list[Output]] = {
    "prediction": [],
    "proba": ["proba"],
    "decision_or_proba": ["proba", "decision"],
}


def _with_external_model(deployment: Deployment, project: str, job_id: str) -> JobRef:
    job = open_job(deployment, project, job_id)
    if not any(model.external for model in job.request.models):
        raise TenfoldError("model_not_external", "This job has no external model.")
    return job.ref


def external_setup(deployment: Deployment, project: str, job_id: str) -> ExternalSetup:
    return bounded(deployment, _setup, _with_external_model(deployment, project, job_id))


def _setup(store: Store, ref: JobRef) -> ExternalSetup:
    job, features = OpenedJob(ref, store), {}
    for candidate in (each for each in job.candidates if each.spec.external):
        seen, own = columns_seen(candidate.spec, job.data), own_data(candidate.spec, job.data)
        features[candidate.name] = [each.name for each in own.features if each.name in seen]
    used = {
        each for name in job.request.metrics for each in USED_BY_METRIC[metric_named(name).needs]
    }
    if job.request.train_scores:
        _check_training_records(job, len(used))
    return ExternalSetup(
        columns=job.table.column_names,
        features=features,
        classes=list(job.data.classes) or None,
        outputs=sorted(used),
        folds=job.folds.count,
        trains_on_rest=isinstance(job.folds, TrainsOnRest) and job.folds.trains_on_rest,
    )


def _check_training_records(job: OpenedJob, outputs: int) -> None:
    """Now, as the caller would otherwise learn it after all its fits."""
    records = int(job.folds.train_sizes(np.arange(job.folds.count)).sum())
    if (values := records * max(outputs * len(job.data.classes), 1)) > LIMITS.predictions:
        detail = (
            f"For train_scores, an external model would post {values:,} predicted values; the "
            f"limit is {LIMITS.predictions:,}. Use fewer folds, or leave train_scores out."
        )
        raise TenfoldError("job_too_large", detail, "/train_scores")


def rows_table(deployment: Deployment, project: str, job_id: str) -> TableStream:
    return spooled(deployment, _with_external_model(deployment, project, job_id), _row_parts)


def _row_parts(job: OpenedJob, first: int) -> tuple[Any, Iterator[Part]]:
    """One part: the rows that are cross-validated, in the job's order, then the final test's."""
    data = job.all_data
    validated, set_aside = np.arange(len(data)), np.arange(0)
    if job.final_test is not None:
        validated, set_aside = job.final_test.split(0)
    rows = np.concatenate([validated, set_aside])
    columns = {
        "row": data.rows[rows],
        "final_test": np.arange(len(rows)) >= len(validated),
        "actual": pa.array(data.classes).take(data.y[rows]) if data.classes else data.y[rows],
    }
    if data.fit_weight is not None:
        columns["weight"] = data.fit_weight[rows]
    batch = pa.record_batch(columns)
    return batch.schema, iter([[batch]][first:])

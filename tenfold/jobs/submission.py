"""Accepting a job: once this commits, the job will reach a final status."""

from sqlalchemy import Connection

from tenfold.automation.gates.references import check_references
from tenfold.automation.series import find_precedent
from tenfold.automation.webhooks.sending import check_webhook
from tenfold.datasets.sources import check_source
from tenfold.db.database import Record
from tenfold.db.deployment import Deployment
from tenfold.evaluation.analyses.checks import check_analyses
from tenfold.evaluation.estimators.installed import names_used
from tenfold.evaluation.validation.gate_rules import check_rules
from tenfold.evaluation.validation.installation import loaded_installation
from tenfold.evaluation.validation.resolve import check_request
from tenfold.jobs.admission import Idempotency, add_job, check_room, earlier_job
from tenfold.jobs.datasets import find_dataset
from tenfold.jobs.upload_check import check_on_upload
from tenfold.queue.workers import names_offered
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import DEFAULT_POOL, JobRequest


def submit(
    deployment: Deployment, project: str, request: JobRequest, idempotency_key: str | None = None
) -> str:
    """The id of the new job, or of the one that already has this key."""
    idempotency = Idempotency.of(idempotency_key, request)
    with deployment.database.reading() as connection:
        if earlier := earlier_job(connection, project, idempotency):
            return earlier
        check_room(connection, project, deployment.settings.max_queued_jobs)
    checked = check_submission(deployment, project, request)
    with deployment.changing() as connection:
        return add_job(connection, project, checked, idempotency)


def check_submission(deployment: Deployment, project: str, request: JobRequest) -> JobRequest:
    """Refuse all that can be known now, which for an upload includes what is in its rows."""
    check_webhook(request.webhook, deployment.settings)
    if request.pool not in (None, DEFAULT_POOL) and deployment.database.is_embedded:
        detail = f"There is no pool {request.pool!r}: pools need workers on Postgres and Redis."
        raise TenfoldError("unknown_pool", detail, "/pool")
    if _only_workers_can_check(deployment, request):
        check_source(request.dataset, deployment.settings)
        if request.dataset.id is not None:
            with deployment.database.reading() as connection:
                _named_upload(connection, project, request)
    else:
        request = _check_evaluation(deployment, project, request)
        check_rules(request)
    with deployment.database.reading() as connection:
        check_references(connection, project, request)
    return request


def _check_evaluation(deployment: Deployment, project: str, request: JobRequest) -> JobRequest:
    if request.dataset.id is None:
        check_source(request.dataset, deployment.settings)
        return check_analyses(check_request(request))
    with deployment.database.reading() as connection:
        dataset = _named_upload(connection, project, request)
        precedent = find_precedent(connection, project, request)
    return check_on_upload(deployment, request, dataset.snapshot, precedent)


def _named_upload(connection: Connection, project: str, request: JobRequest) -> Record:
    assert request.dataset.id is not None
    dataset = find_dataset(connection, project, request.dataset.id)
    if request.dataset.sha256 not in (None, dataset.sha256):
        detail = f"Dataset {dataset.id} has sha256 {dataset.sha256}, not {request.dataset.sha256}."
        raise TenfoldError("sha256_mismatch", detail, "/dataset/sha256")
    return dataset


def _only_workers_can_check(deployment: Deployment, request: JobRequest) -> bool:
    """Whether it uses a booster or a plugin that its pool has, and this process has not.

    Then the job's first step makes the checks, and the job fails of what they find.
    """
    if deployment.database.is_embedded:
        return False
    with deployment.database.reading() as connection:
        offered = names_offered(connection, request.pool or DEFAULT_POOL)
    used = offered & names_used(request.models, request.metrics)
    return bool(used and used.difference(loaded_installation().names))

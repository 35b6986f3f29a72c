"""Accepting a job: once this commits, the job will reach a final status."""

from tenfold.automation.gates.references import check_references
from tenfold.automation.series import find_precedent
from tenfold.automation.webhooks.sending import check_webhook
from tenfold.datasets.sources import check_source
from tenfold.db.deployment import Deployment
from tenfold.evaluation.analyses.checks import check_analyses
from tenfold.evaluation.validation.gate_rules import check_rules
from tenfold.evaluation.validation.resolve import check_request
from tenfold.jobs.admission import Idempotency, add_job, check_room, earlier_job
from tenfold.jobs.datasets import find_dataset
from tenfold.jobs.upload_check import check_on_upload
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest


def submit(
    deployment: Deployment, project: str, request: JobRequest, idempotency_key: str | None = None
) -> str:
    """The id of the new job, or of the one that already has this key."""
    idempotency = Idempotency.of(idempotency_key, request)
    with deployment.database.reading() as connection:
        if earlier := earlier_job(connection, project, idempotency):
            return earlier
        check_room(connection, deployment.settings.max_queued_jobs)
    checked = check_submission(deployment, project, request)
    with deployment.changing() as connection:
        return add_job(connection, project, checked, idempotency)


def check_submission(deployment: Deployment, project: str, request: JobRequest) -> JobRequest:
    """Refuse all that can be known now, which for an upload includes what is in its rows."""
    check_webhook(request.webhook, deployment.settings)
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
        dataset = find_dataset(connection, project, request.dataset.id)
        precedent = find_precedent(connection, project, request)
    if request.dataset.sha256 not in (None, dataset.sha256):
        detail = f"Dataset {dataset.id} has sha256 {dataset.sha256}, not {request.dataset.sha256}."
        raise TenfoldError("sha256_mismatch", detail, "/dataset/sha256")
    return check_on_upload(deployment, request, dataset.snapshot, precedent)

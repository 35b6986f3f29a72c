"""Checking a request against the rows of an upload, while its caller waits."""

from tenfold.datasets.snapshots import open_snapshot
from tenfold.db.deployment import Deployment
from tenfold.evaluation.analyses.checks import check_analyses
from tenfold.evaluation.validation.resolve import check_on_rows, check_request
from tenfold.jobs.bounded import PAST_A_LIMIT, bounded
from tenfold.spec.precedent import Precedent
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest
from tenfold.storage.store import Store

LONGEST_CHECK_SECONDS = 20


def check_on_upload(
    deployment: Deployment, request: JobRequest, snapshot: str, precedent: Precedent | None
) -> JobRequest:
    """If the store is away, or the rows are too many to check here, a worker checks them."""
    seconds = min(LONGEST_CHECK_SECONDS, deployment.settings.source_timeout_seconds)
    try:
        return bounded(deployment, _check, request, snapshot, precedent, seconds=seconds)
    except TenfoldError as error:
        if error.is_transient or error.problem.code in PAST_A_LIMIT:
            return check_analyses(check_request(request))
        raise


def _check(
    store: Store, request: JobRequest, snapshot: str, precedent: Precedent | None
) -> JobRequest:
    table = open_snapshot(snapshot, store)
    return check_analyses(check_on_rows(request, table, precedent), table)

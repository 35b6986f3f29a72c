"""What can go wrong, as one family of exceptions."""

from typing import Any

from tenfold_client.documents import FieldError, Problem


class TenfoldError(Exception):
    """Branch on the class or on `code`, which is stable. `detail` is for people."""

    def __init__(self, code: str, detail: str, errors: list[FieldError] | None = None) -> None:
        super().__init__(code, detail, errors)
        self.code, self.detail, self.errors = code, detail, errors or []

    def __str__(self) -> str:
        return self.detail


class InvalidRequest(TenfoldError, ValueError):
    """The request or its data is wrong. `errors` points at the fields."""


class CannotSend(InvalidRequest):
    """Something has no JSON form, so nothing was sent."""


class Unauthorized(TenfoldError):
    """The key is missing, revoked, or may not do this."""


class NotFound(TenfoldError):
    """There is no such job, dataset or schedule in this project."""


class Conflict(TenfoldError):
    """The job is not in a state that allows this."""


class Unavailable(TenfoldError):
    """The service stayed unreachable or busy through every retry. Accepted jobs carry on."""


class ServiceError(TenfoldError):
    """The service failed, or what answered is not Tenfold."""


class JobError(TenfoldError):
    """A job was accepted but gave no usable result. `job` is the `Job`, with what it gave."""

    def __init__(self, job: Any, code: str, detail: str) -> None:
        error = job.document["error"]
        super().__init__(code, detail, error["errors"] if error else None)
        self.job, self.args = job, (job, code, detail)


class JobFailed(JobError):
    """The data could not be used, or a model failed. The other models' results stay."""


class JobCancelled(JobError):
    """Someone cancelled the job."""


class GateNotPassed(JobError):
    """The job succeeded, and its scores did not pass its gate."""


class AnalysisFailed(JobError):
    """An analysis that was asked for has no report. The job's scores stand."""


class WaitTimeout(JobError, TimeoutError):
    """The wait ran out. The job carries on."""


BY_STATUS: dict[int, type[TenfoldError]] = {
    401: Unauthorized,
    403: Unauthorized,
    404: NotFound,
    408: Unavailable,
    409: Conflict,
    429: Unavailable,
    503: Unavailable,
}


def error_from(problem: Problem) -> TenfoldError:
    status = problem["status"]
    kind = BY_STATUS.get(status, InvalidRequest if status < 500 else ServiceError)
    return kind(problem["code"], problem["detail"], problem["errors"])


def cannot_send(what: str, remedy: str) -> CannotSend:
    return CannotSend("cannot_send", f"Cannot send {what}. {remedy}")

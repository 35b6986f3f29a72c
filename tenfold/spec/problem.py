"""Errors, as RFC 9457 problem details."""

from http import HTTPStatus

from pydantic import ConfigDict

from tenfold.spec.base import Report

STORE_FAULTS = ("store_unavailable", "store_file_missing")


class FieldError(Report):
    pointer: str
    """A JSON pointer into the request."""
    detail: str


class Problem(Report):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "type": "about:blank",
                    "title": "Not Found",
                    "status": 404,
                    "code": "job_not_found",
                    "detail": "There is no job 'abc'.",
                    "errors": [],
                }
            ]
        }
    )

    type: str = "about:blank"
    title: str
    status: int
    code: str
    """Stable: programs may branch on it."""
    detail: str
    errors: list[FieldError] = []


class TenfoldError(Exception):
    """A fault that the caller can act on. `detail` gives the value received and the remedy."""

    def __init__(
        self, code: str, detail: str, pointer: str | None = None, status: int = 422
    ) -> None:
        super().__init__(code, detail, pointer, status)
        self.problem = Problem(
            title=HTTPStatus(status).phrase,
            status=status,
            code=code,
            detail=detail,
            errors=[] if pointer is None else [FieldError(pointer=pointer, detail=detail)],
        )

    def __str__(self) -> str:
        return self.problem.detail

    @property
    def is_transient(self) -> bool:
        """Whether trying again later may help."""
        return self.problem.status == 503 or self.problem.code in STORE_FAULTS


def pointer_to(parent: str, key: str) -> str:
    return f"{parent}/{key.replace('~', '~0').replace('/', '~1')}"


def not_found(kind: str, identifier: str) -> TenfoldError:
    return TenfoldError(f"{kind}_not_found", f"There is no {kind} {identifier!r}.", status=404)

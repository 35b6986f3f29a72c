"""Every error leaves as `application/problem+json`."""

from collections.abc import Mapping, Sequence
from functools import reduce
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from tenfold.db.database import OUTAGES
from tenfold.spec.base import Spec
from tenfold.spec.cv import METHODS
from tenfold.spec.dataset import DatasetRef
from tenfold.spec.models import EarlyStopping, ModelSpec, Tune
from tenfold.spec.names import term_hint, term_suggestion
from tenfold.spec.problem import FieldError, Problem, TenfoldError, pointer_to
from tenfold.spec.request import JobRequest

MEDIA_TYPE = "application/problem+json"
MOST_FIELD_ERRORS = 20
_PARTS: dict[str, tuple[str, type[Spec]]] = {
    "body": ("", JobRequest),
    "job": ("", JobRequest),
    "dataset": ("dataset.", DatasetRef),
    "models": ("models[].", ModelSpec),
    "tune": ("tune.", Tune),
    "early_stopping": ("early_stopping.", EarlyStopping),
    **{name: ("cv.", method) for name, method in METHODS.items()},
}
FIELDS_BY_PART = {
    part: [place + name for name in spec.model_fields] for part, (place, spec) in _PARTS.items()
}
MEANINGS = {
    400: "The body is malformed or cut short",
    401: "The key is missing, unknown or revoked",
    403: "This caller may not do that",
    404: "The project has no such thing",
    408: "The body stopped arriving",
    409: "Not in its present state",
    413: "The body is past a limit",
    415: "The body is of the wrong kind",
    422: "The request is refused; `detail` says why",
    429: "Past the queue's depth, the request rate or the cap on transfers; see `Retry-After`",
    503: "The database, broker or store is away; see `Retry-After`",
}
HEADERS_BY_STATUS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


def problem_response(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    headers = {**HEADERS_BY_STATUS.get(problem.status, {}), **(headers or {})}
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {each: {"description": MEANINGS[each], "content": content} for each in statuses}


def _pointer(location: Sequence[int | str], body: Any, is_missing: bool) -> str:
    """Pydantic's path also names the branches of unions; only real keys belong in a pointer."""
    if location[0] != "body":
        return "".join(f"/{part}" for part in location[1:2])
    path = []
    for position, part in enumerate(location[1:], 2):
        if (isinstance(body, dict) and part in body) or (
            isinstance(body, list) and isinstance(part, int)
        ):
            body = body[part]  # type: ignore[index]
            path.append(part)
        elif is_missing and position == len(location):
            path.append(part)
    return reduce(pointer_to, map(str, path), "")


def _field_error(error: Mapping[str, Any], body: Any) -> FieldError:
    pointer = _pointer(error["loc"], body, error["type"] == "missing")
    detail = error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        # Its value is not repeated: a misplaced field may hold a password.
        return FieldError(pointer=pointer, detail=_why_unknown(error["loc"]))
    if error["type"] == "union_tag_invalid":
        method = f"{error['ctx']['tag']:.80}"
        detail = f"There is no method {method!r}. {term_suggestion(method, METHODS)}"
        return FieldError(pointer=f"{pointer}/method", detail=detail)
    if not isinstance(error["input"], dict | list):
        detail += f"; got {error['input']!r:.80}"
    return FieldError(pointer=pointer, detail=f"{detail}.")


def _why_unknown(location: Sequence[int | str]) -> str:
    *_, owner, field = map(str, location)
    takers = [name for name, method in METHODS.items() if field in method.model_fields]
    if owner in METHODS and takers:
        return f"It has no effect with {owner}. Remove it, or use {' or '.join(takers)}."
    part = "models" if location[-3:-2] == ("models",) else owner
    hints = (term_hint(field[:80], fields) for fields in _fields_near(part))
    remedy = next(filter(None, hints), "Remove it, or check its spelling.")
    return f"Unknown field, or one that has no effect here. {remedy}"


def _fields_near(part: str) -> list[list[str]]:
    """Its own, then those that are often misplaced. None for a part such as a gate's rule."""
    if part not in FIELDS_BY_PART:
        return []
    of_cv = () if part in METHODS else ("holdout", "auto")
    return [FIELDS_BY_PART[each] for each in (part, "body", "dataset", *of_cv, "models")]


def _invalid(error: RequestValidationError) -> Problem:
    errors = [_field_error(each, error.body) for each in error.errors()[:MOST_FIELD_ERRORS]]
    # Of the complaints from a union's branches, the deepest is about what the caller meant.
    errors = [e for e in errors if not any(o.pointer.startswith(f"{e.pointer}/") for o in errors)]
    detail = " ".join(f"{each.pointer or 'The request'}: {each.detail}" for each in errors)
    return TenfoldError("invalid_request", detail).problem.model_copy(update={"errors": errors})


def problem_of(error: Exception) -> Problem:
    if isinstance(error, RequestValidationError):
        return _invalid(error)
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        error = TenfoldError(code, f"{error.detail}. See /docs.", status=error.status_code)
    elif isinstance(error, OUTAGES):
        detail = "The database cannot be reached. Accepted jobs are safe; try again shortly."
        error = TenfoldError("database_unavailable", detail, status=503)
    elif not isinstance(error, TenfoldError):
        detail = "Tenfold itself failed here. The service's log has the cause."
        error = TenfoldError("internal_error", detail, status=500)
    return error.problem


async def _answer(_: Request, error: Exception) -> Response:
    return problem_response(problem_of(error), getattr(error, "headers", None))


def answer_errors_as_problems(app: FastAPI) -> None:
    for kind in (TenfoldError, RequestValidationError, HTTPException, *OUTAGES, Exception):
        app.add_exception_handler(kind, _answer)

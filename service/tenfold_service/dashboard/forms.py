"""Reading what a browser's form sends. A field left blank counts as not sent."""

from typing import Annotated, Any

from fastapi import Depends, Request
from pydantic import BaseModel, model_validator
from starlette.datastructures import QueryParams

from tenfold.spec.limits import LIMITS
from tenfold.spec.problem import TenfoldError
from tenfold_service.api.bodies import limited_stream


class Filters(BaseModel):
    """The query of a page."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, query: dict[str, Any]) -> dict[str, Any]:
        return {
            name: [each for each in value if each] if isinstance(value, list) else value
            for name, value in query.items()
            if value != ""
        }


async def _form(request: Request) -> QueryParams:
    body = b"".join([chunk async for chunk in limited_stream(request, LIMITS.request_bytes)])
    fields = [(name, value) for name, value in QueryParams(body).multi_items() if value]
    if any("\0" in value for _, value in fields):
        raise TenfoldError("invalid_request", "A field cannot hold the character U+0000.")
    return QueryParams(fields)


TheForm = Annotated[QueryParams, Depends(_form)]

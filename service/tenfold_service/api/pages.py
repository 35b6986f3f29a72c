"""Pages of things that can each be megabytes: jobs, datasets and schedules."""

from collections.abc import Callable
from typing import Any

from fastapi import Response
from pydantic_core import to_json

from tenfold.db.deployment import Deployment
from tenfold.spec.job import Page

PAGE_BYTES = 16 << 20
Items = tuple[list[bytes], str | None]
"""Each as JSON, and the cursor that follows them."""
Fetch = Callable[[Deployment, str, int, str | None], Items]


def as_json(fetch: Callable[[Deployment, str, int, str | None], Page[Any]]) -> Fetch:
    def fetch_json(deployment: Deployment, project: str, limit: int, cursor: str | None) -> Items:
        page = fetch(deployment, project, limit, cursor)
        return [
            item.model_dump_json(by_alias=True).encode() for item in page.items
        ], page.next_cursor

    return fetch_json


def bounded_page(
    deployment: Deployment, project: str, fetch: Fetch, limit: int, cursor: str | None, step: int
) -> Response:
    """Reads `step` items at a time. A large page ends short of `limit`, with its cursor."""
    items, size = list[bytes](), 0
    while True:
        more, cursor = fetch(deployment, project, min(step, limit - len(items)), cursor)
        items += more
        size += sum(map(len, more))
        if cursor is None or len(items) >= limit or size > PAGE_BYTES:
            body = b'{"items":[%b],"next_cursor":%b}' % (b",".join(items), to_json(cursor))
            return Response(body, media_type="application/json")

"""Query parameters that several routes share. As in a body, unknown ones are refused."""

from pydantic import Field

from tenfold.spec.base import Spec
from tenfold.spec.limits import LIMITS


class Paging(Spec):
    limit: int = Field(default=100, ge=1, le=LIMITS.page_items)
    cursor: str | None = None
    """The `next_cursor` of the page before."""


class Labelled(Paging):
    label: list[str] = Field(default=[], max_length=10)
    """`key:value`. Repeat it to require several."""

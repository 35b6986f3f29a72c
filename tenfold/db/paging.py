"""Finding a project's rows by id, and paging through them by cursor."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, tuple_

from tenfold.db.database import Record
from tenfold.spec.problem import TenfoldError, not_found


def owned(
    connection: Connection, query: Select[*tuple[Any, ...]], table: Table, project: str, id_: str
) -> Record:
    """Another project's row looks the same as one that does not exist."""
    found = connection.execute(query.where(table.c.id == id_, table.c.project == project)).first()
    if found is None:
        raise not_found(table.name.removesuffix("s"), id_)
    return found


def page(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    keys: Sequence[ColumnElement[int]],
    limit: int,
    cursor: str | None,
    descending: bool = True,
) -> tuple[Sequence[Record], str | None]:
    """Up to `limit` rows past the cursor, in the order of `keys`, and the next cursor."""
    if cursor is not None:
        if not re.fullmatch(r"\.".join(["[0-9]{1,18}"] * len(keys)), cursor):
            detail = f"The cursor {cursor!r} is not a next_cursor of this list."
            raise TenfoldError("invalid_cursor", detail)
        last = tuple_(*map(int, cursor.split(".")))
        query = query.where(tuple_(*keys) < last if descending else tuple_(*keys) > last)
    labelled = [key.label(f"cursor_{at}") for at, key in enumerate(keys)]
    order = [key.desc() if descending else key for key in keys]
    rows = connection.execute(query.add_columns(*labelled).order_by(*order).limit(limit + 1)).all()
    if len(rows) <= limit:
        return rows, None
    return rows[:limit], ".".join(map(str, rows[limit - 1][-len(keys) :]))

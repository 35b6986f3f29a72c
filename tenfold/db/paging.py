"""Finding a project's rows by id or label, and paging through them by cursor."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, tuple_

from tenfold.db.database import Record
from tenfold.db.tables import labels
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


def with_labels(
    query: Select[*tuple[Any, ...]], job: Any, wanted: Sequence[str]
) -> tuple[Select[*tuple[Any, ...]], Any]:
    """Keeps the rows whose `job` has every one of these `key:value` labels.

    Also gives the job's column to sort by: a label's own copy leads the planner to its index.
    """
    for label in wanted:
        key, colon, value = label.partition(":")
        if not colon:
            raise TenfoldError("invalid_label", f"Write the label {label!r} as key:value.")
        has = labels.alias()
        query = query.join(has, (has.c.job == job) & (has.c.key == key) & (has.c.value == value))
        job = has.c.job
    return query, job

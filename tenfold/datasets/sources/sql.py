"""A table or a query. A database returns rows in any order it likes, so they are sorted."""

import hashlib
import json
import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DBAPIError, NoSuchTableError

from tenfold.datasets.arrays import every, matching, texts
from tenfold.datasets.columns.typed import cell_text
from tenfold.datasets.errors import check_shape
from tenfold.datasets.sources.base import Copier, LocalCopy
from tenfold.datasets.sources.connections import connected, url_of
from tenfold.settings import Settings
from tenfold.spec.dataset import DatasetRef
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError

BATCH_ROWS = 5_000
# On Postgres this is a cursor, which takes one statement, and only one that reads.
STREAMED = {"stream_results": True, "no_parameters": True}
# Quoted text and comments, in which SQL's words and semicolons mean nothing.
QUOTED_OR_COMMENT = re.compile(
    r"""
    \b[eE]'(?:[^'\\]|\\.)*+'? | '[^']*+'? | "[^"]*+"? | (\$\w*\$).*?(?:\1|\Z)
    | --[^\n]* | /\*.*?(?:\*/|\Z)
    """,
    re.DOTALL | re.VERBOSE,
)
KEY = r"[\w.]++(?:\s++(?:asc|desc))?(?:\s++nulls\s++(?:first|last))?"
PAGE = r"(?:\s++(?:limit|offset)\s++\d++){0,2}\Z"
ORDERED = re.compile(rf"\border\s++by\s++{KEY}(?:\s*+,\s*+{KEY})*+(?={PAGE})", re.IGNORECASE)
LIMITED = re.compile(rf"(?<=\S)(?=\s++limit\b)(?={PAGE})", re.IGNORECASE)


def check(ref: DatasetRef, settings: Settings) -> None:
    url_of(ref.connection or "", settings)
    if ref.query is None:
        return
    words = _words(ref.query)
    if ";" in words or not re.match(r"[\s(]*(?:select|with|values|table)\b", words, re.IGNORECASE):
        raise TenfoldError(
            "invalid_query",
            "dataset.query must be one SELECT statement: sources are read-only.",
            "/dataset/query",
        )


def fetch(ref: DatasetRef, copier: Copier) -> LocalCopy:
    try:
        with connected(ref.connection or "", copier.settings) as connection:
            if ref.query:
                query, is_ordered = _without_ties(connection, ref.query)
            else:
                query, is_ordered = _whole_table(connection, ref.table or "")
            table = _rows(connection, query, copier)
    except DBAPIError as error:
        copier.check_time()
        reason = str(error.orig).partition("\n")[0]
        raise TenfoldError(
            "query_failed",
            f"The database answered: {reason}. Correct the query; it may only read.",
            "/dataset/query" if ref.query else "/dataset/table",
        ) from None
    if not is_ordered:
        table = _sorted(table)
    with pa.ipc.new_file(str(path := copier.scratch / "rows"), table.schema) as writer:
        writer.write_table(table)
    return LocalCopy("rows", _hash(table), {"": path})


def _words(query: str) -> str:
    """The statement, at the same positions, with comments blank and quoted text as underscores."""
    masked = QUOTED_OR_COMMENT.sub(lambda m: (" " if m[0][0] in "-/" else "_") * len(m[0]), query)
    return masked.rstrip("; \t\r\n")


def _whole_table(connection: Connection, name: str) -> tuple[str, bool]:
    inspector = inspect(connection)
    schema, _, table = name.rpartition(".")
    tables = []
    if not schema or schema in inspector.get_schema_names():
        with suppress(NoSuchTableError):
            keys = inspector.get_pk_constraint(table, schema or None)["constrained_columns"]
            order = f" ORDER BY {', '.join(map(_quoted, keys))}" if keys else ""
            source = ".".join(_quoted(part) for part in (schema, table) if part)
            return f"SELECT * FROM {source}{order}", bool(keys)
        tables = inspector.get_table_names(schema or None)
        tables += inspector.get_view_names(schema or None)
    hint = suggestion(table, tables) if tables else "Check its schema."
    raise TenfoldError("unknown_table", f"There is no table {name!r}. {hint}", "/dataset/table")


def _quoted(name: str) -> str:
    """SQLAlchemy's quoting doubles a `%`, for parameters that these statements do not have."""
    return '"{}"'.format(name.replace('"', '""'))


def _without_ties(connection: Connection, query: str) -> tuple[str, bool]:
    """Where the query orders by columns or takes a first few rows, every column breaks ties."""
    words = _words(query)
    query = query[: len(words)]
    if found := ORDERED.search(words):
        joint = ","
    elif not re.search(r"\border\s+by\b", words, re.IGNORECASE) and (
        found := LIMITED.search(words)
    ):
        joint = " ORDER BY"
    else:
        return query, False
    probe = f"SELECT * FROM ({query}) AS probe LIMIT 0"
    with connection.exec_driver_sql(probe, execution_options=STREAMED) as result:
        positions = ", ".join(str(position + 1) for position in range(len(result.keys())))
    return f"{query[: found.end()]}{joint} {positions}{query[found.end() :]}", True


def _rows(connection: Connection, query: str, copier: Copier) -> pa.Table:
    """As text, so that the rules for files read it, whatever SQLite let into a column."""
    with connection.exec_driver_sql(query, execution_options=STREAMED) as result:
        schema = pa.schema((name, pa.string()) for name in result.keys())  # noqa: SIM118
        batches, count = [], 0
        for rows in result.partitions(BATCH_ROWS):
            count += len(rows)
            check_shape(count, len(schema))
            columns = [texts(list(map(cell_text, each))) for each in zip(*rows, strict=True)]
            batches.append(pa.record_batch(columns, schema=schema))
            copier.count(batches[-1].nbytes)
    return pa.Table.from_batches(batches, schema)


def _sorted(table: pa.Table) -> pa.Table:
    """By each column from the left, with numbers in the order of their values."""
    keys = []
    for column in table.columns:
        if every(matching(column, r"-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?")):
            keys.append(column.cast(pa.float64()))
        keys.append(column.cast(pa.large_string()))
    names = [str(position) for position in range(len(keys))]
    order = [(name, "ascending") for name in names]
    return table.take(pc.sort_indices(pa.table(keys, names=names), order)) if keys else table


def _hash(table: pa.Table) -> str:
    digest = hashlib.sha256(json.dumps(table.column_names).encode())
    for start in range(0, table.num_rows, BATCH_ROWS):
        columns = [column.to_pylist() for column in table.slice(start, BATCH_ROWS).columns]
        digest.update("".join(map(json.dumps, zip(*columns, strict=True))).encode())
    return digest.hexdigest()

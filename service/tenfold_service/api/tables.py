"""Sending a table as CSV or Parquet, a piece at a time."""

import io
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from tenfold.jobs.spooling import TableStream
from tenfold_service.api.context import Project
from tenfold_service.api.downloads import Chunks, Download

Format = Literal["csv", "parquet"]
MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
DOCUMENTED_TABLE: dict[int | str, dict[str, Any]] = {
    200: {"description": "The table", "content": {kind: {} for kind in MEDIA_TYPES.values()}}
}
FORMULA = r"^\s*[=+\-@]|^[\t\r]"
PLAIN_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"


def _escape_formulas(column: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not pa.types.is_string(column.type):
        return column
    encoded = column.dictionary_encode()
    text = encoded.dictionary
    runs = pc.and_not(*(pc.match_substring_regex(text, each) for each in (FORMULA, PLAIN_NUMBER)))
    return pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text).take(encoded.indices)


class _ChunkBuffer(io.RawIOBase):
    """A file that is emptied as it is sent."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, chunk: Any) -> int:
        self.chunks.append(bytes(chunk))
        return len(chunk)

    def take(self) -> bytes:
        chunks, self.chunks = self.chunks, []
        return b"".join(chunks)


def _encoded(table: TableStream, format: Format) -> Chunks:
    buffer = _ChunkBuffer()
    # Looking for repeats among row numbers and predictions takes longer than sending them.
    repeating = [f.name for f in table.schema if f.name != "row" and f.type != pa.float64()]
    parquet_writer = partial(pa.parquet.ParquetWriter, use_dictionary=repeating)
    writer_type = pa.csv.CSVWriter if format == "csv" else parquet_writer
    with closing(table.pieces), writer_type(buffer, table.schema) as writer:
        for piece in table.pieces:
            if format == "csv":
                piece = pa.record_batch(
                    list(map(_escape_formulas, piece.columns)), schema=table.schema
                )
            writer.write_batch(piece)
            yield buffer.take()
    yield buffer.take()


def table_response(
    project: Project, name: str, format: Format, make: Callable[..., TableStream], *given: object
) -> Download:
    """Sends `make(deployment, project's name, *given)`."""
    return Download(
        project,
        lambda *arguments: _encoded(make(*arguments), format),
        *given,
        media_type=MEDIA_TYPES[format],
        filename=f"{name}.{format}",
    )

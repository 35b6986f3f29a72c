"""Telling a file's format by its content, so that its name never changes the table."""

import re
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from tenfold.datasets.reading.cells import Cells
from tenfold.datasets.reading.columnar import (
    ARROW_FILE,
    ARROW_STREAM,
    PARQUET,
    read_arrow,
    read_parquet,
)
from tenfold.datasets.reading.compression import is_workbook, magic_of, unpacked
from tenfold.datasets.reading.delimited import read_delimited
from tenfold.datasets.reading.encoding import encoding_of, lines_of, unsupported_format
from tenfold.datasets.reading.json_lines import read_json_lines
from tenfold.datasets.reading.options import check_options
from tenfold.datasets.reading.workbook import read_workbook
from tenfold.spec.dataset import ReadOptions

NOT_TABLES = {
    r"(?i)<(?:!doctype|html|\?xml)": "a web page or XML",
    r"\[\s*(?:\{|$)": "one JSON array, not one object on each line",
}


def read_file(path: Path, options: ReadOptions, scratch: Path, max_bytes: int) -> Cells:
    path = unpacked(path, scratch, max_bytes)
    magic = magic_of(path)
    if magic.startswith(PARQUET):
        return read_parts({"": path}, options, max_bytes)
    if magic.startswith((ARROW_FILE, ARROW_STREAM)):
        check_options(options, "Arrow")
        return read_arrow(path, max_bytes)
    if is_workbook(path):
        check_options(options, "a workbook")
        return read_workbook(path, options, max_bytes)
    return _read_text(path, options, max_bytes)


def read_parts(parts: Mapping[str, Path], options: ReadOptions, max_bytes: int) -> Cells:
    check_options(options, "Parquet")
    return read_parquet(parts, max_bytes)


def _read_text(path: Path, options: ReadOptions, max_bytes: int) -> Cells:
    check_options(options)
    encoding = encoding_of(path, options.encoding)
    with closing(lines_of(path, encoding)) as lines:
        content = (
            line for line in map(str.strip, lines) if line and not line.startswith(("//", "```"))
        )
        start = next(content, "")
    for pattern, found in NOT_TABLES.items():
        if re.match(pattern, start):
            raise unsupported_format(found)
    if re.match(r'\{\s*(?:"|\}|$)', start):
        check_options(options, "JSON Lines")
        with closing(lines_of(path, encoding)) as lines:
            return read_json_lines(lines, max_bytes)
    check_options(options, "delimited text")
    return read_delimited(path, encoding, options)

"""Telling a file's format by its content, so that its name never changes the table."""

import re
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import islice
from pathlib import Path

from tenfold.datasets.arrays import texts
from tenfold.datasets.cells import Cells
from tenfold.datasets.columns.dates import formatted_dates
from tenfold.datasets.errors import refuse_unused_option, unsupported_format
from tenfold.datasets.formats import statistical, workbook
from tenfold.datasets.formats.arff import read_arff
from tenfold.datasets.formats.columnar import read_arrow, read_parquet
from tenfold.datasets.formats.compression import magic_of, unpacked
from tenfold.datasets.formats.delimited import read_delimited, stated_delimiter
from tenfold.datasets.formats.encoding import check_encoding, encoding_of, lines_of
from tenfold.datasets.formats.json_lines import read_json, read_json_lines
from tenfold.datasets.formats.libsvm import is_libsvm, read_libsvm
from tenfold.spec.dataset import ReadOptions

# By a pattern of their first bytes.
BINARY: dict[bytes, tuple[str, Callable[[Path, ReadOptions, int], Cells]]] = {
    rb"PAR1\x15": ("Parquet", lambda path, _, max_bytes: read_parquet({"": path}, max_bytes)),
    rb"ARROW1\0|\xff{4}": ("Arrow", lambda path, _, max_bytes: read_arrow(path, max_bytes)),
    workbook.SIGNATURE: ("a workbook", workbook.read_workbook),
    statistical.SIGNATURE: ("a Stata, SPSS or SAS file", statistical.read_statistical),
}
UNSUPPORTED = {
    rb"\x80[\x02-\x05]|\((?:dp|lp)\d+\n|c(?:copy_?reg|pandas[\w.]+)\n": "a Python pickle",
    rb"[XB]\n\0\0\0[\x02\x03]|A\n[23]\n\d{6}\n\d{6}\n": "an R object (RDS)",
    rb"RD[XAB][23]\n[XAB]\n": "an R workspace (RData)",
    rb"\x89HDF\r\n": "HDF5",
    rb"CDF[\x01\x02\x05]": "NetCDF",
    rb"\x93NUMPY": "a NumPy array",
    rb"MATLAB \d\.\d MAT-file": "MATLAB data",
    rb"ORC[\n\x11]?.{0,16}[\0-\x08]": "ORC",
    rb"Obj\x01": "Avro",
    rb"FEA1.{0,4}[\0-\x08]": "Feather version 1",
    rb"PARE.{0,4}\0": "encrypted Parquet",
    rb"SQLite format 3\0": "a SQLite database, which can be read as a SQL connection",
    rb".{8}DUCK.\0": "a DuckDB database",
    rb"\0\x01\0\0Standard (?:Jet|ACE)": "an Access database",
    rb"\0{12}\xc2\xea\x81\x63": "a SAS catalog of formats",
    rb"\*\*COMPRESSED\*\*": "a SAS CPORT file",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar": "a 7z, RAR or tar archive",
    rb"version https://git-lfs": "a Git LFS pointer, not the data that it points to",
}
LAYOUT = ("header", "header_row", "column_names", "skip_lines", "totals_row")
FILE_OPTIONS = ("encoding", "delimiter", "quotes", "sheet", *LAYOUT)
# Those of the `FILE_OPTIONS` that a format uses. It refuses the others.
OPTIONS_USED = {
    "delimited text": ("encoding", "delimiter", "quotes", *LAYOUT),
    "a workbook": ("sheet", *LAYOUT),
    **dict.fromkeys(["JSON", "ARFF", "libsvm", "a Stata, SPSS or SAS file"], ("encoding",)),
}
HEAD_LINES = 20


def read_file(path: Path, options: ReadOptions, scratch: Path, max_bytes: int) -> Cells:
    path = unpacked(path, scratch, max_bytes)
    magic = magic_of(path)
    for signature, (kind, read) in BINARY.items():
        if re.match(signature, magic):
            check_options(options, kind)
            return read(path, options, max_bytes)
    for signature, found in UNSUPPORTED.items():
        if re.match(signature, magic, re.DOTALL):
            raise unsupported_format(found)
    check_options(options)
    encoding = encoding_of(path, options.encoding)
    with closing(lines_of(path, encoding)) as lines:
        kind, read_lines = _text_format(lines, options)
    check_options(options, kind)
    if read_lines is None:
        return read_delimited(path, encoding, options, max_bytes)
    with closing(lines_of(path, encoding)) as lines:
        cells = read_lines(lines, max_bytes)
    cells.inferred["encoding"] = encoding
    return cells


def check_options(options: ReadOptions, kind: str | None = None) -> None:
    """Refuses invalid `read` options, and those that this kind of data has no use for."""
    for option in FILE_OPTIONS:
        is_given = getattr(options, option) is not None
        if kind and is_given and option not in OPTIONS_USED.get(kind, ()):
            refuse_unused_option(option, kind)
    if options.encoding:
        check_encoding(options.encoding)
    if options.delimiter:
        stated_delimiter(options.delimiter)
    if options.date_format:
        formatted_dates(texts(["1"]), options.date_format)


def _text_format(
    lines: Iterable[str], options: ReadOptions
) -> tuple[str, Callable[[Iterable[str], int], Cells] | None]:
    content = (
        line for line in map(str.strip, lines) if line and not line.startswith(("//", "```"))
    )
    # Comments above a table may run to hundreds of lines.
    head = [next((line for line in content if not line.startswith(("%", "#"))), "")]
    head += islice(content, HEAD_LINES)
    if re.match(r"(?i)<(?:!doctype|html|\?xml)", head[0]):
        raise unsupported_format("a web page or XML")
    if re.match(r'\{\s*(?:"|\}|$)', head[0]):
        by_line = head[0].endswith("}") and len(head) > 1
        return "JSON", read_json_lines if by_line else read_json
    if re.match(r'\[\s*(?:[{\["]|\]?$|[-\d][^,\]]*,.*\]$)', head[0]):
        return "JSON", read_json
    if re.match(r"(?i)@(?:relation|attribute)\s", head[0]):
        return "ARFF", read_arff
    if not options.delimiter and is_libsvm(head):
        return "libsvm", read_libsvm
    return "delimited text", None

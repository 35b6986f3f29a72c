"""Stata, SPSS and SAS files, through ReadStat."""

import codecs
import mmap
import re
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa

from tenfold.datasets.arrays import Array, texts
from tenfold.datasets.cells import Cells
from tenfold.datasets.columns.dates import TIMESTAMP
from tenfold.datasets.errors import check_size, damaged, read_error, reporting, unsupported_format
from tenfold.datasets.formats.columnar import cells_of
from tenfold.datasets.formats.compression import magic_of
from tenfold.datasets.formats.encoding import detected
from tenfold.datasets.formats.stored_dates import with_dates
from tenfold.spec.dataset import ReadOptions
from tenfold.spec.names import ColumnNames
from tenfold.spec.problem import TenfoldError

OLD_STATA = rb"[\x68\x69\x6c\x6e-\x73][\x01\x02]\x01"
XPORT = rb"HEADER RECORD\*{7}LIB"
# First bytes, the program, and pyreadstat's function.
READERS = {
    rb"<stata_dta>|" + OLD_STATA: ("Stata", "read_dta"),
    rb"\$FL[23]@": ("SPSS", "read_sav"),
    rb"(?s:.{40}ASCII SPSS PORT FILE|.{456,480}SPSSPORT)": ("SPSS", "read_por"),
    rb"\0{12}\xc2\xea\x81\x60": ("SAS", "read_sas7bdat"),
    XPORT: ("SAS", "read_xport"),
}
SIGNATURE = b"|".join(READERS)
STATES_NO_ENCODING = b"|".join([OLD_STATA, rb"<stata_dta><header><release>117", XPORT])
XPORT_RECORD_BYTES = 80
MOSTLY_LABELLED = 0.8


def read_statistical(path: Path, options: ReadOptions, max_bytes: int) -> Cells:
    program, _ = _reader(path)
    if find_spec("pyreadstat") is None:
        detail = f"{program} files need Tenfold's `stats` extra. Install it, or save as Parquet."
        raise TenfoldError("unsupported_format", detail)
    table = parse_statistical(path, options, max_bytes)
    cells = cells_of(table, {})
    cells.inferred["encoding"] = table.schema.metadata[b"encoding"].decode() or None
    return cells


def parse_statistical(path: Path, options: ReadOptions, max_bytes: int) -> pa.Table:
    program, function = _reader(path)
    if function == "read_xport":
        _check_transport(path)
    encoding = options.encoding
    if not encoding and re.match(STATES_NO_ENCODING, magic_of(path)):
        columns, about = _load(path, "iso8859-1", max_bytes)  # Each byte as it is.
        if encoding := _encoding_of_words(columns, about):
            columns, about = _load(path, encoding, max_bytes)
    else:
        columns, about = _load(path, encoding, max_bytes)
    known = ColumnNames(columns)
    as_codes = {
        known.match(name, "/dataset/read/types")
        for name, kind in (options.types or {}).items()
        if kind == "number"
    }
    for name, stored in columns.items():
        if about.readstat_variable_types[name] == "string":
            values = pa.array([text or None for text in stored], pa.large_string())
        else:
            values = pa.array(stored, pa.float64(), from_pandas=True)
            values = with_dates(values, program, about.original_variable_types[name] or "")
        labels = {} if name in as_codes else about.variable_value_labels.get(name, {})
        columns[name] = _labelled(values, labels) if labels and values.type != TIMESTAMP else values
    return pa.table(columns, metadata={"encoding": encoding or ""})


def _reader(path: Path) -> tuple[str, str]:
    magic = magic_of(path)
    return next(reader for start, reader in READERS.items() if re.match(start, magic))


def _load(path: Path, encoding: str | None, max_bytes: int) -> tuple[dict[str, Any], Any]:
    """Lists of plain values, with None for every kind of missing value, and the file's metadata."""
    import pyreadstat

    program, function = _reader(path)
    read = getattr(pyreadstat, function)
    arguments: dict[str, Any] = {"output_format": "dict", "disable_datetime_conversion": True}
    if encoding and function != "read_por":
        arguments["encoding"] = codecs.lookup(encoding).name.replace("_", "-").removesuffix("-sig")
    with reporting(program, pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        try:
            _, about = read(path, metadataonly=True, **arguments)
            check_size(about.number_rows or 0, about.number_columns, max_bytes)
            # Some files do not state their length, so one row too many is read to find out.
            most = max_bytes // (8 * about.number_columns or 1) + 1
            columns, about = read(path, row_limit=min(most, 2**31 - 1), **arguments)
        except (UnicodeError, pyreadstat.ReadstatError) as error:
            if not re.search("codec|encoding|character set", str(error)):
                raise
            detail = f"The file's text cannot be decoded: {error}. Set read.encoding."
            raise read_error("wrong_encoding", detail, "encoding") from None
    rows = max(map(len, columns.values()), default=0)
    check_size(rows, len(columns), max_bytes)
    if rows < about.number_rows:
        raise damaged(program, f"it ends after {rows:,} of its {about.number_rows:,} rows")
    return dict(columns), about


def _check_transport(path: Path) -> None:
    """A SAS transport file has no row count, so ReadStat would read any extra bytes as rows."""
    if path.stat().st_size % XPORT_RECORD_BYTES:
        raise damaged("SAS", "it ends in the middle of a record")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        tables = len(re.findall(rb"HEADER RECORD\*{7}MEMB", content))
    if tables > 1:
        raise unsupported_format(f"a SAS library of {tables} tables, not one")


def _encoding_of_words(columns: dict[str, Any], about: Any) -> str | None:
    """None if all the text is ASCII."""
    groups = [columns, *(labels.values() for labels in about.value_labels.values())]
    groups += [set(columns[n]) for n, t in about.readstat_variable_types.items() if t == "string"]
    words = sorted({word for group in groups for word in group if word and not word.isascii()})
    return detected("".join(f"{word}\n" for word in words).encode("iso8859-1")) if words else None


def _labelled(values: Array, labels: dict[Any, str]) -> Array:
    """Labels for codes. A scale with labels only at its ends, or a measurement, stays as it is."""
    encoded = values.dictionary_encode()
    codes = encoded.dictionary.to_pylist()
    if not codes or sum(code in labels for code in codes) < MOSTLY_LABELLED * len(codes):
        return values
    spelled = encoded.dictionary.cast(pa.string()).to_pylist()
    names = [
        labels.get(code, "").strip() or text for code, text in zip(codes, spelled, strict=True)
    ]
    uses = Counter(names)
    names = [n if uses[n] == 1 else f"{n} ({c})" for n, c in zip(names, spelled, strict=True)]
    return pa.DictionaryArray.from_arrays(encoded.indices, texts(names))

"""Workbooks: xlsx, xls, xlsb and ods."""

import re
from functools import reduce
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tenfold.datasets.arrays import Array, one_chunk, texts
from tenfold.datasets.cells import Cells, RowNumbers
from tenfold.datasets.columns.numbers import unambiguous_number
from tenfold.datasets.errors import check_bytes, chunks_of, damaged, read_error, reporting
from tenfold.datasets.formats.compression import FAULTS, XLSX, zip_members
from tenfold.datasets.layout.header import HEAD_RECORDS, cells_below, find_header
from tenfold.datasets.layout.records import Record
from tenfold.spec.dataset import ReadOptions
from tenfold.spec.names import suggestion

# Any other zip archive has been unpacked before a format is looked for.
SIGNATURE = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
BYTES_A_CELL = 32
LOADED_AS: tuple[fastexcel.DType, ...] = ("string", "float", "boolean")


def read_workbook(path: Path, options: ReadOptions, max_bytes: int) -> Cells:
    if XLSX in zip_members(path):  # The others cannot be measured before they are loaded.
        _check_size(path, max_bytes)
    sheet = parse_sheet(path, options, max_bytes)
    columns = list(map(one_chunk, sheet.columns))
    rows = np.arange(1, len(columns[0]) + 1 if columns else 1, dtype=np.uint32)
    rows = rows[(rows >= (options.header_row or 1)) & ~np.isin(rows, options.skip_lines or ())]
    header = find_header(_head(columns, rows[: 10 * HEAD_RECORDS].tolist()), options, "row")
    rows = rows[rows > header.line]
    body = [pa.chunked_array([column.take(rows - 1)]) for column in columns]
    cells = cells_below(header, body, RowNumbers("row", rows), options)
    cells.inferred["sheet"] = sheet.schema.metadata[b"sheet"].decode() or None
    return cells


def parse_sheet(path: Path, options: ReadOptions, max_bytes: int) -> pa.Table:
    """Every cell as text, from the sheet's first row."""
    try:
        book = fastexcel.read_excel(path.read_bytes())
        name = options.sheet or _only_table(book)
        columns = _exact_text(book, name)
    except fastexcel.SheetNotFoundError:
        hint = suggestion(options.sheet or "", book.sheet_names)
        detail = f"There is no sheet {options.sheet!r}. {hint}"
        raise read_error("unknown_sheet", detail, "sheet") from None
    except BaseException as error:
        # A panic in Rust is no Exception, and its class cannot be imported.
        if isinstance(error, fastexcel.FastExcelError) or type(error).__name__ == "PanicException":
            raise damaged("a workbook", error) from None
        raise
    check_bytes(BYTES_A_CELL * sum(map(len, columns)), max_bytes)
    return pa.table(columns, list(map(str, range(len(columns)))), metadata={"sheet": name})


def _check_size(path: Path, max_bytes: int) -> None:
    """A sheet is loaded as a full grid, so one far cell can take more memory than there is."""
    with reporting("a workbook", *FAULTS), ZipFile(path) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()), max_bytes)
        for member in archive.infolist():
            letters: set[bytes] = set()
            height = 0
            with archive.open(member) as stream:
                for chunk in chunks_of(stream):
                    if cells := re.findall(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', chunk):
                        letters.update(column for column, _ in cells)
                        height = max(height, int(cells[-1][1]))
            width = max(
                (reduce(lambda n, c: 26 * n + c - 64, each, 0) for each in letters), default=0
            )
            check_bytes(width * height * BYTES_A_CELL, max_bytes)


def _only_table(book: fastexcel.ExcelReader) -> str:
    """The one sheet that shows a table: others may be hidden, empty or hold a few notes."""
    sheets = [
        book.load_sheet(name, header_row=None, n_rows=3, dtypes="string")
        for name in book.sheet_names
    ]
    filled = [sheet for sheet in sheets if sheet.visible == "visible" and sheet.total_height > 1]
    tables = [sheet for sheet in filled if sheet.width > 1] or filled or sheets[:1]
    if len(tables) != 1:
        names = ", ".join(repr(sheet.name) for sheet in tables)
        detail = f"The workbook has {len(tables)} sheets with a table: {names}."
        raise read_error("ambiguous_sheet", f"{detail} Set read.sheet to one.", "sheet")
    return tables[0].name


def _exact_text(book: fastexcel.ExcelReader, sheet: str) -> list[Array]:
    """Loaded as text, numbers are rounded to 9 places; so they are loaded as floats too.

    Only cells that hold a number or a boolean load as booleans, which tells 7 from the text 007.
    """
    text, floats, flags = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_arrow().columns
        for dtype in LOADED_AS
    )
    columns = []
    for words, numbers, flag in zip(text, floats, flags, strict=True):
        is_number = pc.and_not(flag.is_valid(), pc.is_in(words, texts(["true", "false"])))
        exact = [
            unambiguous_number(repr(number).removesuffix(".0"))
            for number in numbers.filter(is_number).to_pylist()
        ]
        columns.append(pc.replace_with_mask(words, is_number, texts(exact)))
    return columns


def _head(columns: list[Array], rows: list[int]) -> list[Record]:
    records = (Record(row, row, [each[row - 1].as_py() or "" for each in columns]) for row in rows)
    return list(islice((record for record in records if record.filled), HEAD_RECORDS))

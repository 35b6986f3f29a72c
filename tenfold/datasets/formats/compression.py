"""Compressed files."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from tenfold.datasets.errors import check_bytes, chunks_of, reporting, unsupported_format

ZIP = b"PK\x03\x04"
# zipfile raises RuntimeError for a password, and for a method that it lacks.
FAULTS = (OSError, EOFError, BadZipFile, RuntimeError, ValueError, zlib.error, lzma.LZMAError)
# What only a workbook holds: xlsx, xlsb and ods.
XLSX = "xl/workbook.xml"
WORKBOOK_MEMBERS = {XLSX, "xl/workbook.bin", "content.xml"}
NOT_TABLES = {
    ".npy": "NumPy arrays",
    "/data.pkl": "a PyTorch pickle",
    "word/document.xml": "a Word document",
}


@contextmanager
def _only_member(path: Path) -> Iterator[Any]:
    with ZipFile(path) as archive:
        names = [
            member.filename
            for member in archive.infolist()
            if not member.is_dir() and not Path(member.filename).name.startswith(".")
        ]
        for ending, found in NOT_TABLES.items():
            if any(name.endswith(ending) for name in names):
                raise unsupported_format(found)
        if len(names) != 1:
            raise unsupported_format(f"a zip archive of {len(names)} files, not of one table")
        with archive.open(names[0]) as stream:
            yield stream


OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda path: pa.input_stream(path, compression="zstd"),
    b"\x04\x22\x4d\x18": lambda path: pa.input_stream(path, compression="lz4"),
    ZIP: _only_member,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}


def magic_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)


def zip_members(path: Path) -> set[str]:
    """Empty for a file that is no zip archive."""
    if not magic_of(path).startswith(ZIP):
        return set()
    with reporting("a zip archive", *FAULTS), ZipFile(path) as archive:
        return set(archive.namelist())


def unpacked(path: Path, scratch: Path, max_bytes: int) -> Path:
    """The file itself, unless it is compressed."""
    magic = magic_of(path)
    opener = next((each for start, each in OPENERS.items() if magic.startswith(start)), None)
    if opener is None or zip_members(path) & WORKBOOK_MEMBERS:
        return path
    with (target := scratch / "unpacked").open("wb") as file:
        file.writelines(_contents(opener, path, max_bytes))
    return target


def _contents(opener: Callable[[Path], Any], path: Path, max_bytes: int) -> Iterator[bytes]:
    size = 0
    with reporting("a compressed file", *FAULTS), opener(path) as stream:
        for chunk in chunks_of(stream):
            check_bytes(size := size + len(chunk), max_bytes)
            yield chunk

"""From bytes to lines of text."""

import codecs
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import chardet

from tenfold.datasets.errors import read_error, unsupported_format

# What spreadsheets save. With every encoding that it knows, chardet is right less often; and with
# Thai among them, it takes a lone Western accent for Thai. See benchmarks/code_pages.py.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030"),
)
EXAMINED_BYTES = 1 << 22


def encoding_of(path: Path, stated: str | None) -> str:
    if stated:
        return codecs.lookup(stated).name
    with path.open("rb") as file:
        return detected(file.read(EXAMINED_BYTES + 1))


def detected(content: bytes) -> str:
    found = chardet.detect(
        content, max_bytes=EXAMINED_BYTES, include_encodings=ENCODINGS, compat_names=False
    )["encoding"]
    if found is None:
        raise unsupported_format("binary data (if it is text after all, set read.encoding)")
    return "utf-8" if found == "ascii" else codecs.lookup(found).name


def check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        detail = f"read.encoding {name!r} is unknown. Give a name such as 'utf-8' or 'cp1252'."
        raise read_error("unknown_encoding", detail, "encoding") from None


def lines_of(path: Path, encoding: str) -> Generator[str]:
    """The lines with their ends, whichever kind those are."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file.readline().removeprefix("\N{BYTE ORDER MARK}")
            yield from file
    except UnicodeError:
        raise read_error(
            "wrong_encoding",
            f"Line {_first_bad_line(path, encoding)} is not valid {encoding} text. Set "
            "read.encoding to the file's encoding, such as 'utf-8', 'cp1252' or 'utf-16-le'.",
            "encoding",
        ) from None


def _first_bad_line(path: Path, encoding: str) -> int:
    with suppress(UnicodeError), path.open(encoding=encoding, errors="replace") as file:
        for number, line in enumerate(file, start=1):
            if "\N{REPLACEMENT CHARACTER}" in line:
                return number
    return 1

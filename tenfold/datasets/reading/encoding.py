"""From bytes to lines of text."""

import codecs
import re
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import chardet

from tenfold.datasets.reading.cells import read_error
from tenfold.spec.problem import TenfoldError

# What spreadsheets save. Given rarer ones too, chardet takes the "ün" of München for Big5.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp932", "cp1250", "cp1252", "cp1254"),
)
# In these, letters outside ASCII come in runs. In Latin scripts they mostly stand alone.
OTHER_SCRIPTS = ("cp874", "cp949", "cp1251", "cp1253", "cp1255", "cp1256", "gb18030")
# A word or two cannot tell the Latin code pages apart, and this one is by far the commonest.
ODDS = {"cp1252": 2}
SAMPLE_BYTES = 1 << 16
FORMATS = "CSV, TSV, JSON Lines, Parquet, Arrow or xlsx"


def encoding_of(path: Path, stated: str | None) -> str:
    if stated:
        return codecs.lookup(stated).name
    if not (sample := _telling_bytes(path)).strip():
        return "utf-8"  # All ASCII, which Arrow then reads without transcoding it.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    in_runs = sum(runs) > 2 * runs.count(1)
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=ENCODINGS + (OTHER_SCRIPTS if in_runs else ()),
        compat_names=False,
    )
    found = max(guesses, key=lambda each: each["confidence"] * ODDS.get(each["encoding"] or "", 1))
    if found["encoding"] is None:
        raise unsupported_format("binary data (if it is text after all, set read.encoding)")
    return codecs.lookup(found["encoding"]).name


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


def unsupported_format(found: str) -> TenfoldError:
    return TenfoldError("unsupported_format", f"The file holds {found}. Save it as {FORMATS}.")


def _telling_bytes(path: Path) -> bytes:
    """The first words that are not ASCII, wherever they are, once each: more would drown them."""
    sample = b""
    with path.open("rb") as file:
        if b"\0" in (start := file.read(SAMPLE_BYTES)):
            return start  # Wide characters cannot be split into lines as bytes.
        file.seek(0)
        while len(sample) < SAMPLE_BYTES and (chunk := file.read(SAMPLE_BYTES) + file.readline()):
            if not chunk.isascii():
                lines = chunk.splitlines(keepends=True)
                sample += b"".join(line for line in lines if not line.isascii())
    words = dict.fromkeys(re.split(rb"[\x00-/;]|(?<![\x80-\xff])\|", sample))
    return b" ".join(word for word in words if not word.isascii()) + b" "


def _first_bad_line(path: Path, encoding: str) -> int:
    with suppress(UnicodeError), path.open(encoding=encoding, errors="replace") as file:
        for number, line in enumerate(file, start=1):
            if "\N{REPLACEMENT CHARACTER}" in line:
                return number
    return 1

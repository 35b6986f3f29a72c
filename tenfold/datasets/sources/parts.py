"""Folders of Parquet parts, wherever they are."""

import hashlib
import os
from collections.abc import Callable, Iterable

from tenfold.datasets.sources.base import Copy
from tenfold.spec.problem import TenfoldError

NOTES = (".md", ".txt", ".json", ".crc", "_$folder$", "/")
# Their logs say which parts are current, so reading every part would count deleted rows.
TABLE_LOGS = ("_delta_log/", ".hoodie/", ".metadata.json")


def copy_folder(uri: str, names: Iterable[str], copy: Callable[[str], Copy]) -> Copy:
    """`names` are relative paths. The hash is that of what `sha256sum` prints for the parts."""
    names = sorted(names)
    if any(log in name for name in names for log in TABLE_LOGS):
        detail = f"{uri!r} is a Delta, Hudi or Iceberg table. Export its current rows as Parquet."
        raise TenfoldError("unsupported_format", detail, "/dataset/uri")
    parts = {name: copy(name) for name in names if _is_part(name)}
    if not parts:
        detail = f"The folder {uri!r} holds no Parquet parts. Name a file, or a folder of parts."
        raise TenfoldError("empty_dataset", detail, "/dataset/uri")
    listing = "".join(f"{part.sha256}  {name}\n" for name, part in parts.items())
    files = {name: part.files[""] for name, part in parts.items()}
    return Copy("folder", hashlib.sha256(os.fsencode(listing)).hexdigest(), files)


def _is_part(name: str) -> bool:
    hidden = any(step.startswith((".", "_")) and "=" not in step for step in name.split("/"))
    return bool(name) and not hidden and not name.endswith(NOTES)

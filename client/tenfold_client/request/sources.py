"""Where a job's data is: on this machine, or somewhere that the service can read."""

import re
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tenfold_client.documents import Json
from tenfold_client.errors import InvalidRequest, cannot_send
from tenfold_client.frames import is_frame
from tenfold_client.transport import Body

if TYPE_CHECKING:
    import pandas as pd

LocalData: TypeAlias = "pd.DataFrame | str | PathLike[str]"
Data: TypeAlias = "LocalData | Mapping[str, Any]"
"""Also a URI, an upload, or a source's own fields, such as `connection` and `table`."""

SOURCE_FIELDS = ("id", "uri", "connection", "table", "query")


def is_uri(text: str) -> bool:
    return re.match(r"[\w+.:-]+://", text) is not None


def reference_to(data: Data) -> Json | None:
    """The fields of `dataset` that name it, or None where it must be uploaded first."""
    if isinstance(data, str) and is_uri(data):
        return {"uri": data}
    if not isinstance(data, Mapping):
        return None
    if not any(isinstance(data.get(field), str) for field in SOURCE_FIELDS):
        raise cannot_send("a mapping that names no source", "For columns, make a DataFrame.")
    return {"id": data["id"]} if "created_at" in data else dict(data)


def with_source(request: Json, source: Json) -> Json:
    return request | {"dataset": source | request["dataset"]}


def as_body(data: LocalData, encode: Callable[["pd.DataFrame"], Body]) -> Body:
    if isinstance(data, str | PathLike):
        if not (path := Path(data).expanduser()).is_file():
            remedy = "For a file or folder on the service's own disk, give a file:// URI."
            raise InvalidRequest("not_a_file", f"{str(path)!r} is not a file here. {remedy}")
        return path
    if is_frame(data) or hasattr(data, "to_pandas"):
        return encode(data if is_frame(data) else data.to_pandas())
    remedy = "Give a DataFrame, a path or a URI. For arrays, there is cross_validate."
    raise cannot_send(f"data of type {type(data).__name__}", remedy)

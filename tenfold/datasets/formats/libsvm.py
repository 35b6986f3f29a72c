"""libsvm and SVMlight: a label, then `index:value` for each feature that is not 0."""

import re
from collections.abc import Iterable
from io import BytesIO

import numpy as np
import pyarrow as pa

from tenfold.datasets.cells import Cells, RowNumbers
from tenfold.datasets.errors import check_size, damaged

NUMBER = r"[+-]?[\d.]++(?:[eE][+-]?\d++)?"
ROW = re.compile(rf"(?:{NUMBER}(?:,{NUMBER})*+)?(?:\s++(?:qid|\d++):\S++)*+", re.ASCII)
# Without a header, a number and then times of day are a table too.
CLOCK_TIMES = re.compile(r"\S*+(?:\s++[012]?\d:[0-5]\d(?::[\d.]++)?)*+")


def is_libsvm(head: Iterable[str]) -> bool:
    for line in head:
        row = line.partition("#")[0].strip()
        if not ROW.fullmatch(row):
            return False
        if not CLOCK_TIMES.fullmatch(row):
            return True
    return False


def read_libsvm(lines: Iterable[str], max_bytes: int) -> Cells:
    """Columns are `y`, `qid` if there is one, and `x` with each index as the file writes it."""
    from sklearn.datasets import load_svmlight_file  # Slow to import, and seldom needed.

    content = BytesIO()
    content.writelines(f"{line.rstrip()}\n".encode() for line in lines)
    content.seek(0)
    try:
        features, labels, queries = load_svmlight_file(content, zero_based=True, query_id=True)
    except (ValueError, OverflowError) as error:
        line = content.getvalue().count(b"\n", 0, content.tell())
        reason = f"line {line} is not one label and rising index:value pairs ({error})"
        raise damaged("libsvm", reason) from None
    rows, width = features.shape
    if len(queries) not in (0, rows):
        raise damaged("libsvm", f"only {len(queries):,} of its {rows:,} rows have a qid")
    columns = {"y": labels} | ({"qid": queries} if len(queries) else {})
    indices = range(0 if np.any(features.indices == 0) else 1, width)
    check_size(rows, len(columns) + len(indices), max_bytes)
    dense = features.toarray(order="F")
    columns |= {f"x{index}": dense[:, index] for index in indices}
    return Cells(
        list(columns), list(map(pa.array, columns.values())), RowNumbers.counted("row", rows)
    )

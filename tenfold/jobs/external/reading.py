"""Reading a posted CSV or Parquet file, and picking out one model's records."""

from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from tenfold.spec.limits import LIMITS
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError

REQUIRED = ("fold", "row", "predicted")
OPTIONAL = ("model", "actual", "decision")
PER_CLASS = ("proba_", "decision_")
# `role` comes along from the splits, and the others are how pandas writes its index.
IGNORED = ("role", "", "__index_level_0__")
# Labels are matched as typed: a reader's guess would turn the class 007 into 7.
TEXT_COLUMNS = ("model", "actual", "predicted")


def read_posted(path: Path, model: str) -> Any:
    """The model's records, as an Arrow table with only the columns that it fills."""
    try:
        table = _read(path)
        _check_names(table.column_names)
        if "model" in table.column_names:
            table = _records_of(table, model)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        detail = f"The body is not Parquet, or comma-separated UTF-8 with a header: {error!s:.200}"
        raise TenfoldError("unreadable_predictions", detail) from None
    filled = [name for name in table.column_names if table[name].null_count < len(table)]
    return table.select(list(dict.fromkeys([*REQUIRED, *filled])))


def _read(path: Path) -> Any:
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1"
    if not is_parquet:
        as_text = dict.fromkeys(TEXT_COLUMNS, pa.string())
        return pa.csv.read_csv(
            path,
            parse_options=pa.csv.ParseOptions(newlines_in_values=True),
            convert_options=pa.csv.ConvertOptions(column_types=as_text, null_values=[""]),
        )
    # A small Parquet file can unpack to any size, so it is measured first.
    metadata = pa.parquet.read_metadata(path)
    values = metadata.num_rows * max(metadata.num_columns - len(REQUIRED) - 1, 1)
    if values > LIMITS.predictions:
        detail = f"The file holds {values:,} predicted values; the limit is {LIMITS.predictions:,}."
        raise TenfoldError("too_many_predictions", detail, status=413)
    repeated_text = [name for name in TEXT_COLUMNS if name in metadata.schema.names]
    with pa.parquet.ParquetFile(path, read_dictionary=repeated_text) as file:
        return file.read()


def _check_names(names: list[str]) -> None:
    faults = [f"has no column {name!r}" for name in REQUIRED if name not in names]
    faults += [f"has {n} columns named {name!r}" for name, n in Counter(names).items() if n > 1]
    faults += [
        f"has the unknown column {name!r:.80}"
        for name in names
        if name not in (*REQUIRED, *OPTIONAL, *IGNORED) and not name.startswith(PER_CLASS)
    ]
    if faults:
        detail = (
            f"The file {faults[0]}. Send fold, row and predicted, and where the model has them, "
            "proba_CLASS and decision (or decision_CLASS)."
        )
        raise TenfoldError("invalid_prediction_columns", detail)


def _records_of(table: Any, model: str) -> Any:
    """A file of one model may call it anything. In a file of several, the name picks."""
    column = table["model"].cast(pa.string())
    names = pc.unique(column).to_pylist()
    if len(names) <= 1:
        return table
    # Our CSV puts an apostrophe before text that a spreadsheet would run.
    spelled = next((name for name in (model, f"'{model}") if name in names), None)
    if spelled is None:
        hint = suggestion(model, [str(name) for name in names[: LIMITS.results]])
        detail = f"The file holds several models, and none is named {model!r}. {hint}"
        raise TenfoldError("unknown_model", detail)
    return table.filter(pc.equal(column, spelled))

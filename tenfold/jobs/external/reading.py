"""Reading a posted CSV or Parquet file, and picking out one model's records."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from tenfold.datasets.errors import check_bytes, count_lines
from tenfold.datasets.formats.columnar import ArrowLoader
from tenfold.jobs.external.records import REMEDY
from tenfold.spec.limits import LIMITS
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError

REQUIRED = ("fold", "row", "predicted")
OPTIONAL = ("model", "role", "actual", "decision", "fit_seconds")
PER_CLASS = ("proba_", "decision_")
# How pandas writes its index.
IGNORED = ("", "__index_level_0__")
# Labels are matched as typed: a reader's guess would turn the class 007 into 7.
TEXT_COLUMNS = ("model", "role", "actual", "predicted")
CSV_LAYOUT = pa.csv.ParseOptions(newlines_in_values=True)
# A file with only some records too many is read, so that the refusal can say which they are.
SPARE_RECORDS = 10_000


def read_posted(path: Path, model: str, tested: int, max_bytes: int) -> Any:
    """The model's records, as an Arrow table with only the columns that it fills."""
    try:
        table = _read(path, tested, max_bytes)
        _check_names(table.column_names)
        if "model" in table.column_names:
            table = _records_of(table, model)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        detail = f"The body is not Parquet, or comma-separated UTF-8 with a header: {error!s:.200}"
        raise TenfoldError("unreadable_predictions", detail) from None
    filled = [name for name in table.column_names if table[name].null_count < len(table)]
    return table.select(list(dict.fromkeys([*REQUIRED, *filled])))


def _read(path: Path, tested: int, max_bytes: int) -> Any:
    """A small file can unpack to any size, so its records are counted first."""
    with path.open("rb") as file:
        if file.read(4) != b"PAR1":
            return _read_csv(path, count_lines(file), tested, max_bytes)
    with pa.parquet.ParquetFile(path) as file:
        rows, names = file.metadata.num_rows, file.schema_arrow.names
    values = rows * max(len({*names} - {*REQUIRED, "model", "role", "fit_seconds"}), 1)
    if values > LIMITS.predictions:
        detail = f"The file holds {values:,} predicted values; the limit is {LIMITS.predictions:,}."
        raise TenfoldError("too_many_predictions", detail, status=413)
    _check_names(names)
    repeated_text = [name for name in TEXT_COLUMNS if name in names]
    with pa.parquet.ParquetFile(path, read_dictionary=repeated_text) as file:
        if rows > _most_records(tested):
            counted = "model" if "model" in names else "fold"
            _count(file.iter_batches(columns=[counted]), tested, len(names), max_bytes)
        return ArrowLoader(max_bytes).valid(path, file)


def _read_csv(path: Path, lines: int, tested: int, max_bytes: int) -> Any:
    as_text = dict.fromkeys(TEXT_COLUMNS, pa.string())
    if lines > _most_records(tested):
        with pa.csv.open_csv(path, parse_options=CSV_LAYOUT) as reader:
            _check_names(names := reader.schema.names)
        only_model = pa.csv.ConvertOptions(
            column_types=as_text, include_columns=["model"], include_missing_columns=True
        )
        with pa.csv.open_csv(path, parse_options=CSV_LAYOUT, convert_options=only_model) as reader:
            _count(reader, tested, len(names), max_bytes)
    types = pa.csv.ConvertOptions(column_types=as_text, null_values=[""])
    return pa.csv.read_csv(path, parse_options=CSV_LAYOUT, convert_options=types)


def _most_records(tested: int) -> int:
    return 2 * tested + SPARE_RECORDS


def _count(batches: Iterator[Any], tested: int, width: int, max_bytes: int) -> None:
    """Refuses a file as soon as it has far more records for one model than the job tests."""
    counts = Counter[Any]()
    for batch in batches:
        models = batch["model"] if "model" in batch.schema.names else pa.nulls(len(batch), "string")
        found = pc.value_counts(models)
        names, sizes = found.field("values").to_pylist(), found.field("counts").to_pylist()
        counts.update(dict(zip(map(str, names), sizes, strict=True)))
        if max(counts.values(), default=0) > _most_records(tested) or len(counts) > LIMITS.results:
            detail = (
                f"The file has at least {counts.total():,} records, and the job tests "
                f"{tested:,} rows. {REMEDY}"
            )
            raise TenfoldError("too_many_predictions", detail, status=413)
        check_bytes(8 * width * counts.total(), max_bytes)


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

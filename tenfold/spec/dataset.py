"""Where a table is, how to read it, and what its columns are for."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, WrapSerializer, model_validator

from tenfold.spec.base import Count, Label, Name, Report, Spec
from tenfold.spec.given_as import GivenAs

ColumnType = Literal["number", "category", "text", "boolean", "datetime"]
Sha256 = Annotated[str, StringConstraints(pattern="^[0-9a-fA-F]{64}$", to_lower=True)]


class ReadOptions(Spec):
    """Settles what a file leaves ambiguous."""

    encoding: Name | None = None
    delimiter: Name | None = None
    """One character, or `tab`. A space stands for any run of spaces and tabs."""
    quotes: bool | None = None
    """`false` reads double quotes as ordinary characters."""
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    """`false`: the file has no header, and columns are `x1`, `x2`, ... or `column_names`."""
    header_row: Count | None = None
    """The line that holds the column names, counted from 1 as an editor shows it."""
    column_names: list[Name] | None = None
    """Replaces the names in `header_row`. Without `header_row`, the file has no header."""
    skip_lines: list[Count] | None = None
    """Lines to leave out, counted as `header_row` is."""
    totals_row: Literal["drop", "keep"] | None = None
    """`drop` leaves out the last row; `keep` reads it as data though it looks like totals."""
    sheet: Name | None = None
    date_format: Name | None = None
    """A strptime format, such as `%d/%m/%Y`."""
    types: dict[str, ColumnType] | None = None
    missing: list[str] | None = None
    """Further spellings of a missing value."""

    @model_validator(mode="after")
    def _header_or_none(self) -> Self:
        if self.header is False and self.header_row:
            raise ValueError("header is false, so there is no header_row: give one of them")
        return self


# What is unset is left out, as in a job's request.
ReadOptionsUsed = Annotated[ReadOptions, WrapSerializer(lambda options, _: options.to_json())]


class DatasetRef(Spec):
    id: Name | None = None
    """An uploaded dataset."""
    uri: Annotated[str, StringConstraints(min_length=1, max_length=4096)] | None = None
    """A file or folder under `TENFOLD_ALLOWED_URIS`."""
    connection: Name | None = None
    """A SQL connection that the operator has named."""
    table: Name | None = None
    query: Annotated[str, StringConstraints(min_length=1)] | None = None
    sha256: Sha256 | None = None
    """Run only on the data that has this hash."""
    read: ReadOptions | None = None

    target: Name
    features: Annotated[list[Name], Field(min_length=1)] | None = None
    exclude: list[Name] | None = None
    group: Name | None = None
    """Rows that share a value here stay on one side of every split."""
    time: Name | None = None
    series: Name | None = None
    """With `time`: tells one series from another. A series is on both sides of a split."""
    weight: Name | None = None
    positive_label: Label | None = None
    given_as: GivenAs | None = None
    """The form in which models get the features. The client's `cross_validate` sets it."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = [name for name in ("id", "uri", "connection") if getattr(self, name)]
        if len(sources) != 1:
            raise ValueError(f"give one of id, uri and connection; got {sources or 'none'}")
        if (self.table is not None) + (self.query is not None) != (self.connection is not None):
            raise ValueError("connection goes with exactly one of table and query")
        if self.features is not None and self.exclude is not None:
            raise ValueError("give features or exclude, not both")
        if self.series is not None and self.time is None:
            raise ValueError("series needs time, the column that orders each series")
        if self.id and self.read:
            raise ValueError("an upload is already read: pass the read options when you upload")
        return self


class ColumnProblem(Report):
    code: str
    detail: str


class ColumnInfo(Report):
    name: str
    type: ColumnType
    missing: int
    problem: ColumnProblem | None = Field(default=None, exclude_if=lambda found: found is None)
    """Why the column could not be read. A job that uses it is refused; others are not."""


class Snapshot(Report):
    """An immutable table in the store."""

    key: str
    """Hash of the source's hash, the read options and the reader's version."""
    sha256: str
    rows: int
    columns: list[ColumnInfo]
    read: ReadOptionsUsed | None = None


class Dataset(Report):
    id: str
    name: str
    sha256: str
    rows: int
    columns: list[ColumnInfo]
    read: ReadOptionsUsed | None = None
    """The options that were given or inferred. Passed back, they read the file the same way.
    Null for a snapshot that 0.1.0 took."""
    created_at: datetime

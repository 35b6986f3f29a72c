"""The form in which a caller holds its features, so that a model is given just that."""

from typing import Annotated, Literal, get_args

from pydantic import Field, StrictBool, WithJsonSchema

from tenfold.spec.base import Label, Spec

_Dtypes = Literal[
    "float64", "float32", "int64", "int32", "int16", "int8", "uint32", "uint16", "uint8", "bool",
    "Float64", "Int64", "Int32", "Int16", "Int8", "boolean", "object", "string",
]  # fmt: skip
# Generators of clients fail on an enum whose names differ only in case.
Dtype = Annotated[_Dtypes, WithJsonSchema({"type": "string", "examples": [*get_args(_Dtypes)]})]


class GivenAs(Spec):
    """Dtypes and memory order decide a fit's last bits, and so its ties and where it stops.
    For models with `preprocess: "none"`."""

    container: Literal["array", "frame", "series", "csr_matrix", "csr_array"]
    """A sparse matrix is one column of text. Each cell is `:` and then, in base64, a little-endian
    int32 position and float64 value for each of the row's entries."""
    width: Annotated[int, Field(ge=1, le=2**24)] | None = None
    """For a sparse matrix: its number of columns."""
    keeps_names: StrictBool = False
    """For a frame: never replace it by the array that scikit-learn's own classes would take."""
    row_major: StrictBool = False
    """For a frame: its float64 columns are a view of one row-major array."""
    dtypes: dict[str, Dtype | list[Label]] = {}
    """Of each column that is not float64. A list is a pandas category's levels, in order."""
    json_columns: list[str] = []
    """Their cells are JSON, for values that reading would tidy, such as `" a"`, `""` or null."""

    @property
    def is_sparse(self) -> bool:
        return self.container.startswith("csr_")

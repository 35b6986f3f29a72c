"""Building blocks of every request model."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StringConstraints

Task = Literal["classification", "regression"]
Label = bool | int | float | str
Params = dict[str, Any]
Name = Annotated[str, StringConstraints(min_length=1, max_length=500)]
Count = Annotated[StrictInt, Field(ge=1, le=10**9)]
Seed = Annotated[StrictInt, Field(ge=0, lt=2**32)]


class Spec(BaseModel):
    """Something a caller sends: unknown fields are refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    def to_json(self) -> dict[str, Any]:
        """The form that is stored and echoed. It validates back to an equal object."""
        return self.model_dump(mode="json", exclude_none=True)


class Report(BaseModel):
    """Something a caller receives."""

    model_config = ConfigDict(
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )

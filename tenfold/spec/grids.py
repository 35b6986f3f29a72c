"""The values that a search tries: grids, lists of grids, and distributions."""

from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    StrictFloat,
    StrictInt,
    Tag,
    model_validator,
)

from tenfold.spec.base import Spec

_HAIR = 1e-12
_TWO = Field(min_length=2, max_length=2)
RealEnds = Annotated[list[Annotated[StrictFloat, Field(ge=-1e300, le=1e300)]], _TWO]
WholeEnds = Annotated[list[Annotated[StrictInt, Field(ge=-(2**62), le=2**62)]], _TWO]


class Distribution(Spec):
    """A range to draw a value from, given by its two ends. Set one of the three."""

    uniform: RealEnds | None = None
    loguniform: RealEnds | None = None
    """Each power of ten is as likely as the next."""
    integer: WholeEnds | None = None
    """Both ends can be drawn."""

    @model_validator(mode="after")
    def _is_one_range(self) -> Self:
        if len(self.to_json()) != 1:
            raise ValueError("give a list of values, or one of uniform, loguniform and integer")
        low, high = self.ends
        if low > high or (low == high and not self.integer):
            raise ValueError(f"{self.kind} goes from a lower end to a higher, not {low} to {high}")
        if self.loguniform and low <= 0:
            raise ValueError(f"loguniform needs ends above 0, and {low} is not")
        return self

    @property
    def kind(self) -> str:
        return next(iter(self.to_json()))

    @property
    def ends(self) -> list[Any]:
        return list(getattr(self, self.kind))


# A union with these reports errors only for the form that was given.
_LIST, _OBJECT = Tag("(list)"), Tag("(object)")
_BY_FORM = Discriminator(lambda given: (_LIST if isinstance(given, list | tuple) else _OBJECT).tag)
_SOME = Field(min_length=1)


def _not_drawn(values: Any) -> Any:
    if isinstance(values, dict) and values.keys() & Distribution.model_fields.keys():
        raise ValueError("a distribution goes in tune.grid, with tune.max_candidates")
    return values


def _not_bare(values: Any) -> Any:
    if not isinstance(values, list | tuple | dict | Distribution):
        raise ValueError("Input should be a list of values, or a distribution")
    return values


Values = Annotated[list[Any], _SOME]
Grid = dict[str, Annotated[Values, BeforeValidator(_not_drawn)]]
Grids = Annotated[Annotated[Grid, _SOME, _OBJECT] | Annotated[list[Grid], _SOME, _LIST], _BY_FORM]
Choices = Annotated[Annotated[Values, _LIST] | Annotated[Distribution, _OBJECT], _BY_FORM]
Space = dict[str, Annotated[Choices, BeforeValidator(_not_bare)]]
"""A grid whose values may be drawn."""
Spaces = Annotated[Annotated[Space, _OBJECT] | Annotated[list[Space], _SOME, _LIST], _BY_FORM]


def bounding_values(choices: Choices) -> list[Any]:
    """A list's values, or a distribution's two ends. If these are valid, so is every draw."""
    if isinstance(choices, list):
        return choices
    low, high = choices.ends
    if choices.integer:
        return [low, high]
    # No draw lands on an end, and many parameters take all but 0 or 1 themselves.
    return [low + _HAIR * (low in (0, 1)), high - _HAIR * (high in (0, 1))]

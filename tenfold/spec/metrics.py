"""A request's metrics: plain names, or objects that give a metric its parameters."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, TypeAdapter, model_validator

from tenfold.spec.base import Name, Spec

Price = Annotated[float, Field(strict=True, ge=-1e15, le=1e15)]


class WithParameters(Spec):
    metric: str
    name: Name | None = None
    """Its key in `scores`, and its name in a gate. Default: `metric`."""

    @model_validator(mode="after")
    def _named(self) -> Self:
        self.name = self.name or self.metric
        return self


class FBeta(WithParameters):
    """The F-score of the positive label, with recall `beta` times as important as precision."""

    metric: Literal["fbeta"]
    beta: Annotated[float, Field(strict=True, ge=1e-6, le=1e6)]


class Cost(WithParameters):
    """The mean cost of a row, from that of each outcome. A gain is a negative cost."""

    metric: Literal["cost"]
    fp: Price
    fn: Price
    tp: Price = 0.0
    tn: Price = 0.0

    @model_validator(mode="after")
    def _mistakes_cost_more(self) -> Self:
        if self.fp < self.tn or self.fn < self.tp or (self.fp, self.fn) == (self.tn, self.tp):
            raise ValueError(
                "a mistake must cost more than the right answer (fp against tn, and fn against "
                "tp); write a loss as a positive number and a gain as a negative one"
            )
        return self


class Pinball(WithParameters):
    """The loss of a prediction of the `alpha` quantile."""

    metric: Literal["pinball"]
    alpha: Annotated[float, Field(strict=True, gt=0, lt=1)]


Definition = FBeta | Cost | Pinball
DEFINITIONS: dict[str, type[Definition]] = {"fbeta": FBeta, "cost": Cost, "pinball": Pinball}
_NAME: TypeAdapter[str] = TypeAdapter(Name)


class DefinedName(str):
    """A metric's name that carries its parameters, so that a job's metrics are all names.

    JSON and other models' fields keep only the text: `as_requested` finds the parameters again.
    """

    __slots__ = ("definition",)
    definition: Definition


def _read(given: Any) -> str:
    if isinstance(given, DefinedName):
        return given
    if isinstance(given, WithParameters):
        given = given.to_json()
    if not isinstance(given, dict):
        return _NAME.validate_python(given)
    if kind := DEFINITIONS.get(str(given.get("metric"))):
        definition = kind.model_validate(given)
        name = DefinedName(definition.name)
        name.definition = definition
        return name
    if given.keys() == {"metric"}:
        return _NAME.validate_python(given["metric"])
    raise ValueError(
        f"only {', '.join(DEFINITIONS)} are written as objects, under the key metric; "
        "give any other metric by its name alone"
    )


def _written(name: str) -> str | Definition:
    return name.definition if isinstance(name, DefinedName) else name


RequestedMetric = Annotated[
    str,
    PlainValidator(_read, json_schema_input_type=Name | Definition),
    PlainSerializer(_written, return_type=str | Definition),
]


def as_requested(name: str, metrics: list[str]) -> str:
    """The one of a request's `metrics` that has this name, with its parameters."""
    return next((each for each in metrics if each == name), name)


def meaning_of(name: str) -> str:
    """Equal for metrics that measure the same thing, whatever they are called."""
    if isinstance(name, DefinedName):
        return name.definition.model_dump_json(exclude={"name"})
    return name

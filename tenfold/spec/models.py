"""The models that a job evaluates."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, model_validator

from tenfold.spec.base import Count, Name, Params, Spec
from tenfold.spec.cv import CV

Grid = Annotated[dict[str, Annotated[list[Any], Field(min_length=1)]], Field(min_length=1)]


class Step(Spec):
    transformer: Name
    params: Params = {}
    columns: Annotated[list[Name], Field(min_length=1)] | None = None
    """The columns that this step replaces; the rest pass through. Default: everything."""


class Tune(Spec):
    """Nested cross-validation: the job's first metric chooses inside each training fold."""

    grid: Grid
    cv: CV | None = None
    """Default: `auto`, which follows the kind of the job's own split."""
    max_candidates: Count | None = None
    """Try a random sample of this many combinations, drawn with the model's seed."""


class ModelSpec(Spec):
    estimator: Name | None = None
    """A class name from the catalog."""
    params: Params = {}
    name: Name | None = None
    preprocess: Literal["auto", "none"] | Annotated[list[Step], Field(max_length=100)] = "auto"
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """For two classes: predict the positive label from this probability up."""
    grid: Grid | None = None
    """One result for each combination, in the order given."""
    tune: Tune | None = None
    external: StrictBool | None = None
    """The model runs elsewhere: the job waits for its held-out predictions to be posted."""

    @model_validator(mode="after")
    def _runs_in_one_place(self) -> Self:
        if not self.external:
            if self.estimator is None:
                raise ValueError("estimator is required, unless the model is external")
        elif self.name is None:
            raise ValueError("an external model needs a name")
        elif extra := self.model_dump(exclude_defaults=True, exclude={"name", "external"}):
            raise ValueError(f"{', '.join(extra)} would have no effect on an external model")
        return self

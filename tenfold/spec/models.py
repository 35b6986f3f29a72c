"""The models that a job evaluates."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, model_validator

from tenfold.spec.base import Count, Name, Params, Seed, Spec
from tenfold.spec.cv import CV
from tenfold.spec.external import External
from tenfold.spec.grids import Grid, Grids, Space, Spaces, bounding_values

Columns = Annotated[list[Name], Field(min_length=1)]


class Step(Spec):
    transformer: Name
    params: Params = {}
    columns: Columns | None = None
    """The columns that this step replaces; the rest pass through. Default: everything."""


class EarlyStopping(Spec):
    """Stop boosting by a slice of each training fold, which respects groups and time."""

    rounds: Count = 20
    """Stop once this many rounds have brought no gain on the slice."""
    validation_size: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """The slice's share of the training fold."""


class Tune(Spec):
    """Nested cross-validation: the job's first metric chooses inside each training fold."""

    grid: Spaces = {}
    """A grid, or a list of grids. With `max_candidates`, a value may be a distribution. May be
    empty where the model's `threshold` is `tune`."""
    cv: CV | None = None
    """Default: `auto`, which follows the kind of the job's own split."""
    max_candidates: Count | None = None
    """Try a random sample of this many combinations."""
    seed: Seed | None = None
    """For that sample. Default: the model's seed."""
    race: StrictBool | None = None
    """Stop combinations that fall clearly behind on the first inner folds."""
    undefined_as_zero: StrictBool | None = None
    """Count an inner fold without a score as 0, if that is the metric's worst, as scikit-learn
    does for `precision`. By default the inner folds are then pooled."""

    @property
    def grids(self) -> list[Space]:
        return self.grid if isinstance(self.grid, list) else [self.grid]


class ModelSpec(Spec):
    estimator: Name | None = None
    """A class name from the catalog."""
    params: Params = {}
    name: Name | None = None
    preprocess: Literal["auto", "none"] | Annotated[list[Step], Field(max_length=100)] = "auto"
    resample: Annotated[list[Step], Field(min_length=1, max_length=10)] | None = None
    """Samplers from imbalanced-learn, applied in turn to the training rows after `preprocess`."""
    features: Columns | None = None
    """This model's own columns, from among the job's features. Default: all of them."""
    exclude: list[Name] | None = None
    """Features of the job that this model does without."""
    threshold: Annotated[float, Field(ge=0, le=1)] | Literal["tune"] | None = None
    """For two classes: predict the positive label from this probability up. `tune` chooses it
    inside each training fold, for the job's first metric that needs labels."""
    grid: Grids | None = None
    """A grid, or a list of grids: one result for each combination, in the order given. A key may
    be `threshold`."""
    tune: Tune | None = None
    early_stopping: EarlyStopping | None = None
    """For LightGBM, XGBoost, CatBoost and histogram boosting."""
    external: StrictBool | External | None = None
    """The model runs elsewhere: the job waits for its held-out predictions to be posted."""

    @model_validator(mode="after")
    def _runs_in_one_place(self) -> Self:
        of_external = {"name", "external", "features", "exclude"}
        if self.preprocess == "none":
            of_external.add("preprocess")
        if not self.external:
            if self.estimator is None:
                raise ValueError("estimator is required, unless the model is external")
        elif self.name is None:
            raise ValueError("an external model needs a name")
        elif extra := self.model_dump(exclude_defaults=True, exclude=of_external):
            raise ValueError(f"{', '.join(extra)} would have no effect on an external model")
        return self

    @model_validator(mode="after")
    def _has_something_to_tune(self) -> Self:
        if self.tune and not self.tune.grid and "tune" not in self.thresholds:
            raise ValueError('tune needs a grid, unless threshold is "tune"')
        return self

    @property
    def grids(self) -> list[Grid]:
        """With no `grid`, one that is empty."""
        return self.grid if isinstance(self.grid, list) else [self.grid or {}]

    @property
    def tune_grids(self) -> list[Space]:
        return self.tune.grids if self.tune else [{}]

    def lists_thresholds(self, *grids: Params) -> bool:
        """Whether a grid has the key `threshold`, and it is no parameter of the estimator's own."""
        is_own = self.estimator == "FixedThresholdClassifier" or "threshold" in self.params
        return not is_own and any("threshold" in grid for grid in grids)

    @property
    def thresholds(self) -> list[Any]:
        """Every threshold that it names, in its grids too."""
        grids: list[Params] = [*self.grids, *self.tune_grids]
        listed = [
            value
            for grid in filter(self.lists_thresholds, grids)
            for value in bounding_values(grid["threshold"])
        ]
        return [each for each in (self.threshold, *listed) if each is not None]

    @property
    def cutoff(self) -> float | None:
        """The threshold of a model that is ready to be fitted."""
        assert self.threshold != "tune", "the threshold has not been chosen yet"
        return self.threshold

    def with_choice(self, chosen: Params) -> Self:
        """With one combination of a grid filled in."""
        params, threshold = self.params | chosen, self.threshold
        if self.lists_thresholds(chosen):
            threshold = params.pop("threshold")
        return self.model_copy(update={"params": params, "threshold": threshold})

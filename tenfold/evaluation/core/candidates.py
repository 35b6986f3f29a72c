"""A request's models, with each grid expanded: one candidate for each result."""

from dataclasses import dataclass, replace

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.grids import grid_size
from tenfold.evaluation.core.model_names import results_of, with_names
from tenfold.spec.limits import LIMITS
from tenfold.spec.models import ModelSpec
from tenfold.spec.problem import TenfoldError


@dataclass(frozen=True, eq=False)
class Candidate:
    index: int
    """Its place among the job's results."""
    name: str
    spec: ModelSpec
    """Without a grid: its combination is merged into `params` and `threshold`."""
    pointer: str = "/models/0"


def own_data(model: ModelSpec, data: Data) -> Data:
    """With only the model's own columns. An id that it lists in `features` is used."""
    if model.features is None and not model.exclude:
        return data
    by_name, excluded = {each.name: each for each in data.features}, set(model.exclude or ())
    names = tuple(name for name in model.features or by_name if name not in excluded)
    left_out = frozenset() if model.features else data.left_out.intersection(names)
    if (key := (names, left_out)) == (tuple(by_name), data.left_out):
        return data
    # Only the latest is kept, as an ablation of every column would hold a table for each.
    if data.memo.get(own_data, [None])[0] != key:
        features = tuple(by_name[name] for name in names)
        data.memo[own_data] = key, replace(data, features=features, left_out=left_out)
    narrowed: Data = data.memo[own_data][1]
    return narrowed


def columns_seen(model: ModelSpec, data: Data) -> set[str]:
    """Those of its columns that reach its preprocessing."""
    own = own_data(model, data)
    return {each.name for each in own.features}.difference(
        own.left_out if model.preprocess == "auto" else ()
    )


def candidates_of(models: list[ModelSpec]) -> list[Candidate]:
    total = sum(grid_size(*model.grids) for model in models)
    if total > LIMITS.results:
        detail = f"These models make {total:,} results; the limit is {LIMITS.results:,}."
        raise TenfoldError("too_many_models", detail, "/models")
    found: dict[str, Candidate] = {}
    for position, model in enumerate(with_names(models)):
        pointer = f"/models/{position}"
        for name, chosen in results_of(model, model.name):
            if name in found:
                detail = f"Two results would be named {name!r}. Rename one, or drop the repeat."
                raise TenfoldError("duplicate_model", detail, pointer)
            spec = model.with_choice(chosen)
            is_tuned = spec.tune and (spec.tune.grid or spec.threshold == "tune")
            spec = spec.model_copy(update={"grid": None, "tune": spec.tune if is_tuned else None})
            found[name] = Candidate(len(found), name, spec, pointer)
    return list(found.values())

"""For an option that does not exist, the one that means the same."""

from typing import Any

from typer.core import TyperGroup

_FIELD_BY_OPTION = {
    "--folds": "cv.n_splits",
    "--cv": "cv.method",
    "--metric": "metrics",
    "--model": "models[].estimator",
    "--param": "models[].params",
    "--grid": "models[].grid",
    "--label": "labels",
    **{f"--{name}": f"cv.{name}" for name in ("seed", "repeats")},
    **{f"--{name}": f"dataset.{name}" for name in ("target", "features", "exclude", "group")},
    **{f"--{name}": f"dataset.{name}" for name in ("time", "weight")},
    "--positive-label": "dataset.positive_label",
}


class HintingGroup(TyperGroup):
    """Typer offers any option that looks alike, such as --group for --drop."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            unknown: Any = error  # Typer keeps the class private.
            if hasattr(unknown, "possibilities") and unknown.ctx:
                options = [name for each in unknown.ctx.command.params for name in each.opts]
                unknown.possibilities = _same_options(unknown.option_name, options)
            raise


def _same_options(typed: str, options: list[str]) -> list[str]:
    from tenfold.spec.cv import METHODS
    from tenfold.spec.names import same_terms

    known = {_FIELD_BY_OPTION.get(each, each): each for each in options if each.startswith("--")}
    if "--cv-option" in options:
        names = {name for method in METHODS.values() for name in method.model_fields} - {"p"}
        known = {f"cv.{name}": f"--cv-option {name}=VALUE" for name in names} | known
    meant = [known[each] for each in same_terms(typed, known)]
    return meant or same_terms(typed, [each for each in options if each.startswith("--")])

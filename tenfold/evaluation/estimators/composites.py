"""The shape of estimators that hold a list of others, which scikit-learn checks only in fit."""

from collections.abc import Callable
from typing import Any

from tenfold.evaluation.estimators.nesting import library_of, signature_of
from tenfold.spec.problem import TenfoldError

NAMED_PARTS = {
    "steps": ("name", "estimator"),
    "estimators": ("name", "estimator"),
    "transformer_list": ("name", "transformer"),
    "transformers": ("name", "transformer", "columns"),
}
_PLACEHOLDERS = {
    "steps": ("passthrough", None),
    "estimators": ("drop",),
    "transformer_list": ("drop", "passthrough"),
    "transformers": ("drop", "passthrough"),
}


def with_part_names(parts: list[Any]) -> list[Any]:
    """A part that has no name gets the one that `make_pipeline` would give it."""
    from sklearn.pipeline import make_pipeline

    named = iter(make_pipeline(*(part for part in parts if hasattr(part, "fit"))).steps)
    return [next(named) if hasattr(part, "fit") else part for part in parts]


def check_parts(owner: Any, locate: Callable[[str], str]) -> None:
    if library_of(type(owner)) != "sklearn":
        return
    for name in NAMED_PARTS.keys() & signature_of(type(owner)).keys():
        parts = getattr(owner, name)
        if not isinstance(parts, list) or not parts:
            raise _malformed(name, locate(name))
        taken = set(signature_of(type(owner)))
        for at, part in enumerate(parts):
            if not _is_well_formed(name, part) or part[0] in taken:
                raise _malformed(name, f"{locate(name)}/{at}")
            taken.add(part[0])
            predicts = name == "estimators"
            needed = "predict" if predicts else "transform"
            is_last_step = name == "steps" and at == len(parts) - 1
            if hasattr(part[1], "fit") and not is_last_step and not hasattr(part[1], needed):
                detail = f"{type(part[1]).__name__} cannot {needed}, as {part[0]!r} must."
                raise TenfoldError("invalid_parameter", detail, f"{locate(name)}/{at}")


def _is_well_formed(name: str, part: Any) -> bool:
    if not isinstance(part, tuple) or len(part) != len(NAMED_PARTS[name]):
        return False
    columns = part[2] if len(part) > 2 else []
    listed = columns if isinstance(columns, list) else [columns]
    return (
        isinstance(part[0], str)
        and "__" not in part[0]
        and (hasattr(part[1], "fit") or part[1] in _PLACEHOLDERS[name])
        and any(all(type(each) is kind for each in listed) for kind in (str, int, bool))
    )


def _malformed(name: str, pointer: str) -> TenfoldError:
    detail = (
        f"{name} is a non-empty list of [{', '.join(NAMED_PARTS[name])}], with distinct names that "
        'hold no "__", such as ["first", {"estimator": "...", "params": {}}, ...].'
    )
    return TenfoldError("invalid_parameter", detail, pointer)

"""From JSON to an unfitted estimator. Every parameter is checked on the way, at any depth."""

from collections.abc import Callable, Collection
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from tenfold.evaluation.estimators import sklearn_compat
from tenfold.evaluation.estimators.boosters import booster_constraints, from_text
from tenfold.evaluation.estimators.guards import guard, imposed, is_ignored
from tenfold.evaluation.estimators.nesting import (
    follows_sklearn,
    is_sampler,
    library_of,
    signature_of,
)
from tenfold.evaluation.estimators.registry import BOOSTER_LIBRARIES, BUILT_IN, Kind, load, plugins
from tenfold.spec.base import Params
from tenfold.spec.models import ModelSpec, Step
from tenfold.spec.names import suggestion, term_suggestion
from tenfold.spec.problem import TenfoldError, pointer_to

Locate = Callable[[str], str]
"""From a parameter's name to the JSON pointer of its value."""

_CLASS_KINDS: tuple[Kind, ...] = ("estimator", "transformer", "kernel", "splitter")
_BARE_NAMES: dict[str, Kind] = {
    "score_func": "function",
    "func": "function",
    "inverse_func": "function",
    "pooling_func": "function",
    "dtype": "dtype",
}
_HOLD_A_CLASS = ("estimator", "final_estimator", "regressor", "transformer", "sampler")
# Left as None, these hide from checks and inner splits what will be fitted.
_SPELT_OUT = {
    "StackingClassifier": {"final_estimator": {"estimator": "LogisticRegression"}},
    "StackingRegressor": {"final_estimator": {"estimator": "RidgeCV"}},
}
_NAMED_PARTS = {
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


def build_estimator(spec: ModelSpec, pointer: str = "", locate: Locate | None = None) -> Any:
    cls = load("estimator", spec.estimator, f"{pointer}/estimator")
    return _construct(cls, spec.params, locate or partial(pointer_to, f"{pointer}/params"))


def build_transformer(step: Step, pointer: str = "") -> Any:
    cls = load("transformer", step.transformer, f"{pointer}/transformer")
    return _construct(cls, step.params, partial(pointer_to, f"{pointer}/params"))


def parameters_of(cls: type) -> Collection[str]:
    return booster_constraints(cls) if library_of(cls) in BOOSTER_LIBRARIES else signature_of(cls)


def _construct(cls: type, params: Params, locate: Locate) -> Any:
    own = {
        name: _value(cls, name, value, locate(name))
        for name, value in params.items()
        if name in parameters_of(cls) and not is_ignored(cls, name)
    }
    for name, default in _SPELT_OUT.get(cls.__name__, {}).items():
        if own.get(name) is None:
            own[name] = _decode(default, locate(name))
    for name, parameter in signature_of(cls).items():
        if parameter.default is parameter.empty and name not in own:
            detail = f"{cls.__name__} needs the parameter {name!r}."
            raise TenfoldError("missing_parameter", detail, locate(name))
    try:
        built = cls(**own, **imposed(cls))
    except (TypeError, ValueError) as error:
        raise TenfoldError("invalid_parameter", str(error), locate(next(iter(own), ""))) from None
    _check_parts(built, locate)
    for key in sorted(params.keys() - own.keys(), key=lambda key: (key.count("__"), key)):
        _assign(built, key, params[key], locate(key))
    return built


def _assign(root: Any, key: str, value: Any, pointer: str) -> None:
    """Set what the constructor does not take: `part__parameter`, or a whole named part."""
    *path, name = key.split("__")
    owner = root
    for each in path:
        parts = _parts_by_name(owner)
        if each not in parts:
            hint = suggestion(each, parts) if parts else "Give the nested estimator first."
            detail = f"{type(owner).__name__} holds nothing named {each!r}. {hint}"
            raise TenfoldError("unknown_parameter", detail, pointer)
        owner = parts[each]
    cls = type(owner)
    booster = library_of(cls) in BOOSTER_LIBRARIES
    if name == "set_output" and hasattr(owner, "set_output"):
        _set_output(owner, value, pointer)
        return
    if is_ignored(cls, name) and (booster or name in signature_of(cls)):
        return
    known = [*parameters_of(cls), *_parts_by_name(owner)]
    is_declared = booster and (name in signature_of(cls) or name in owner.get_params())
    if is_declared and name not in known and value is None:
        return
    if name not in known:
        stops = booster and name.startswith(("early_stopping", "od_", "use_best", "eval_fraction"))
        hint = "Give the model the field early_stopping." if stops else term_suggestion(name, known)
        detail = f"{cls.__name__} takes no parameter {name!r} here. {hint}"
        raise TenfoldError("unknown_parameter", detail, pointer)
    decoded = _value(cls, name, value, pointer)
    try:
        owner.set_params(**{name: decoded})
    except (AttributeError, TypeError, ValueError) as error:
        raise TenfoldError("invalid_parameter", f"{key} cannot be set: {error}", pointer) from None
    _check_parts(owner, lambda _: pointer)


def _set_output(transformer: Any, container: Any, pointer: str) -> None:
    """scikit-learn has a method for this, and a request has only parameters."""
    if container != "pandas":
        raise TenfoldError("invalid_parameter", 'set_output takes only "pandas".', pointer)
    try:
        transformer.set_output(transform=container)
    except ValueError as error:
        raise TenfoldError("invalid_parameter", str(error), pointer) from None


def _parts_by_name(owner: Any) -> dict[str, Any]:
    held = {name: getattr(owner, name, None) for name in signature_of(type(owner))}
    parts = {name: value for name, value in held.items() if hasattr(value, "set_params")}
    for name in _NAMED_PARTS:
        if name in held and follows_sklearn(type(owner)):
            parts |= {item[0]: item[1] for item in getattr(owner, name)}
    return parts


def _value(cls: type, name: str, sent: Any, pointer: str) -> Any:
    is_short = isinstance(sent, int | float | None) or (isinstance(sent, str) and len(sent) < 100)
    return sent if is_short and _passes(cls, name, sent) else _checked(cls, name, sent, pointer)


@lru_cache(maxsize=10_000, typed=True)
def _passes(cls: type, name: str, sent: float | str | None) -> bool:
    """Remembered, because a grid repeats most of its values in every combination."""
    try:
        return _checked(cls, name, sent, "") is sent
    except TenfoldError:
        return False


def _checked(cls: type, name: str, sent: Any, pointer: str) -> Any:
    sent = from_text(cls, name, sent)
    guard(cls, name, sent, pointer)
    if name in _BARE_NAMES and isinstance(sent, str) and follows_sklearn(cls):
        return load(_BARE_NAMES[name], sent, pointer)
    if name in _HOLD_A_CLASS and isinstance(sent, str) and follows_sklearn(cls):
        return _nested("estimator", {"estimator": sent}, pointer)
    own_rules = sklearn_compat.constraints_of(cls)
    rules = booster_constraints(cls) if library_of(cls) in BOOSTER_LIBRARIES else own_rules
    value, faults = (_parts if name in _NAMED_PARTS else _decode)(sent, pointer), []
    # JSON has one kind of sequence, and some parameters insist on another.
    for form in (list, tuple, np.array) if isinstance(value, list) else (lambda same: same,):
        try:
            sklearn_compat.check_parameter(cls, rules, name, form(value))
        except (TypeError, ValueError, OverflowError) as error:
            faults.append(str(error))
        else:
            return form(value)
    raise TenfoldError("invalid_parameter", faults[0], pointer)


def _parts(sent: Any, pointer: str) -> Any:
    """A composite's parts as tuples: from lists, from objects with or without a name, or a map."""
    if isinstance(sent, dict):
        return [(name, _decode(part, pointer_to(pointer, name))) for name, part in sent.items()]
    if not isinstance(sent, list):
        return sent
    return _with_part_names([_part(item, f"{pointer}/{at}") for at, item in enumerate(sent)])


def _part(sent: Any, pointer: str) -> Any:
    match sent:
        case {"name": name, **rest}:
            return name, _decode(rest, pointer)
        case list():
            return tuple(_decode(sent, pointer))
    return _decode(sent, pointer)


def _decode(sent: Any, pointer: str) -> Any:
    match sent:
        case list():
            return [_decode(item, f"{pointer}/{at}") for at, item in enumerate(sent)]
        case {"number": "inf" | "-inf" | "nan" as number} if len(sent) == 1:
            return np.nan if number == "nan" else float(number)
        case {"function": str(name)} if len(sent) == 1:
            return load("function", name, f"{pointer}/function")
        case dict():
            for kind in _CLASS_KINDS:
                if isinstance(sent.get(kind), str):
                    return _nested(kind, sent, pointer)
    return sent


def _nested(kind: Kind, sent: dict[str, Any], pointer: str) -> Any:
    params, name = sent.get("params", {}), sent[kind]
    if sent.keys() - {kind, "params"} or not isinstance(params, dict):
        detail = f"A nested {kind} has the fields {kind!r} and 'params' (an object). Got {sent!r}."
        raise TenfoldError("invalid_parameter", detail, pointer)
    # scikit-learn calls them all estimators, so inside one that word serves for any class.
    offered = [each for each in _CLASS_KINDS if name in BUILT_IN[each] or name in plugins(each)]
    cls = load(offered[0] if offered and kind == "estimator" else kind, name, f"{pointer}/{kind}")
    return _construct(cls, params, partial(pointer_to, f"{pointer}/params"))


def _with_part_names(parts: list[Any]) -> list[Any]:
    """A part that has no name gets the one that `make_pipeline` would give it."""
    from sklearn.pipeline import make_pipeline

    named = iter(make_pipeline(*(part for part in parts if hasattr(part, "fit"))).steps)
    return [next(named) if hasattr(part, "fit") else part for part in parts]


def _check_parts(owner: Any, locate: Locate) -> None:
    """The shape of a list of parts, which scikit-learn checks only in fit."""
    if not follows_sklearn(type(owner)):
        return
    for name in _NAMED_PARTS.keys() & signature_of(type(owner)).keys():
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
            if name == "steps" and is_sampler(part[1]):
                # In place, as a grid may put a sampler into a Pipeline that is already nested.
                owner.__class__ = import_module("imblearn.pipeline").Pipeline
            elif hasattr(part[1], "fit") and not is_last_step and not hasattr(part[1], needed):
                detail = f"{type(part[1]).__name__} cannot {needed}, as {part[0]!r} must."
                raise TenfoldError("invalid_parameter", detail, f"{locate(name)}/{at}")


def _is_well_formed(name: str, part: Any) -> bool:
    if not isinstance(part, tuple) or len(part) != len(_NAMED_PARTS[name]):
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
        f"{name} is a non-empty list of [{', '.join(_NAMED_PARTS[name])}], with distinct names "
        'that hold no "__", such as ["first", {"estimator": "...", "params": {}}, ...].'
    )
    return TenfoldError("invalid_parameter", detail, pointer)

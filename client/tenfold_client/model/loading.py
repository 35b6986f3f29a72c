"""Opening a model file. skops and scikit-learn are imported only then."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from tenfold_client.model.trusted import TRUSTED_TYPES

if TYPE_CHECKING:
    from tenfold_client.model.saved import SavedModel


def load_model(path: str | PathLike[str], trusted: Iterable[str] = ()) -> "SavedModel":
    """Open a job's final model. A file that holds any type outside a fixed list is refused.

    For a plugin's estimator, pass its types in `trusted`: the report has them as `extra_types`.
    """
    return model_from(Path(path).read_bytes(), trusted)


def model_from(content: bytes, trusted: Iterable[str] = ()) -> "SavedModel":
    try:
        import skops.io
    except ImportError as error:
        raise ImportError("To load a model, install the client with its extra 'model'.") from error
    from tenfold_client.model.saved import SavedModel

    try:
        model = skops.io.loads(content, trusted=[*TRUSTED_TYPES, *trusted])
    except (BadZipFile, KeyError) as error:
        raise ValueError("This is not a model file, or not all of one.") from error
    if not isinstance(model, SavedModel):
        raise ValueError(f"This file holds a {type(model).__name__}, not a model from Tenfold.")
    return model

"""Real tables that scikit-learn ships, for a first job that needs no file.

docs/reference/datasets.md credits their authors.
"""

from tenfold.datasets.sources.base import Copier, LocalCopy
from tenfold.settings import Settings
from tenfold.spec.dataset import DatasetRef
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError

TARGETS = {
    "breast_cancer": "diagnosis",
    "diabetes": "progression",
    "iris": "species",
    "wine": "cultivar",
}


def _name(ref: DatasetRef) -> str:
    return (ref.uri or "").removeprefix("example://")


def check(ref: DatasetRef, settings: Settings) -> None:
    if (name := _name(ref)) not in TARGETS:
        detail = f"There is no example {name!r}. {suggestion(name, TARGETS)}"
        raise TenfoldError("source_not_found", detail, "/dataset/uri")


def fetch(ref: DatasetRef, copier: Copier) -> LocalCopy:
    from sklearn import datasets

    name = _name(ref)
    if name == "diabetes":
        table = datasets.load_diabetes(as_frame=True, scaled=False)
        target = table.target
    else:
        table = getattr(datasets, f"load_{name}")(as_frame=True)
        target = table.target_names[table.target]
    frame = table.data.assign(**{TARGETS[name]: target})
    return copier.file([frame.to_csv(index=False, lineterminator="\n").encode()])

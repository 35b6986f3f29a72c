"""The example plugin, found through the entry points that its own pyproject.toml declares."""

import tomllib
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from harness.tables import data_of
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.estimators import catalog, registry
from tenfold.evaluation.metrics.registry import all_metrics
from tenfold.evaluation.metrics.scoring import score_folds
from tenfold.evaluation.validation.models import check_models
from tests.evaluation.support import nested, refusal, run, shuffled, specs, step

EXAMPLE = Path(__file__).parents[3] / "examples" / "plugin"
MODEL = nested("ClippedRidge", alpha=0.1) | {"preprocess": [step("Winsorizer", tail=0.1)]}


def forget_plugins():
    for remembered in (registry.plugins, catalog.estimators, catalog.transformers, all_metrics):
        remembered.cache_clear()


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Writes the metadata that an installer would."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    groups = project["entry-points"]
    groups["tenfold.estimators"]["Ridge"] = "tenfold_example_plugin:ClippedRidge"
    info = tmp_path / "tenfold_example_plugin.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    with (info / "entry_points.txt").open("w") as file:
        for group, points in groups.items():
            print(f"[{group}]", *(f"{k} = {v}" for k, v in points.items()), sep="\n", file=file)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLE)
    forget_plugins()
    yield import_module("tenfold_example_plugin")
    forget_plugins()


def test_all_three_run_and_give_scikit_learns_scores(plugin):
    X, y = load_diabetes(return_X_y=True)
    data, splits = data_of(X, y, "regression"), shuffled(len(y), 3)
    held_out = Predictions.joined([batch.test for batch in run([MODEL], data, splits)])
    pipeline = make_pipeline(plugin.Winsorizer(0.1), plugin.ClippedRidge(0.1))
    scoring = make_scorer(mean_pinball_loss, alpha=0.9)
    np.testing.assert_allclose(
        score_folds(["pinball_90"], held_out, data)["pinball_90"],
        cross_val_score(pipeline, X, y, cv=splits, scoring=scoring),
        rtol=1e-9,
    )


@pytest.mark.usefixtures("plugin")
def test_it_is_listed_checked_and_versioned():
    (listed,) = [each for each in catalog.estimators() if each.name == "ClippedRidge"]
    assert (listed.task, listed.params) == ("regression", {"alpha": 1.0})
    assert "Winsorizer" in [each.name for each in catalog.transformers()]
    problem = refusal(check_models, specs(nested("ClippedRidge", alpha=-1)))
    assert problem.errors[0].pointer == "/models/0/params/alpha"
    assert catalog.library_versions(specs(MODEL))["tenfold-example-plugin"] == "1.0.0"


@pytest.mark.usefixtures("plugin")
def test_it_cannot_take_a_built_in_name():
    assert registry.names("estimator").count("Ridge") == 1
    assert list(catalog.library_versions(specs(nested("Ridge")))) == [
        "numpy",
        "scikit-learn",
        "scipy",
    ]


def test_without_it_the_names_are_unknown():
    assert refusal(check_models, specs(nested("ClippedRidge"))).code == "unknown_estimator"

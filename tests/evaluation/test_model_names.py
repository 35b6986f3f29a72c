"""Unnamed models are named by what sets them apart."""

import random

import pytest

from tenfold.evaluation.core.candidates import candidates_of
from tenfold.evaluation.core.model_names import with_names
from tests.evaluation.support import nested, specs, step

RIDGE, SCALER = nested("Ridge"), nested("StandardScaler")


def ridge(**params):
    return nested("Ridge", **params)


def pipeline(*steps):
    return nested("Pipeline", steps=[[f"s{at}", each] for at, each in enumerate(steps)])


def names_of(*models):
    return [each.name for each in candidates_of(specs(*models))]


@pytest.mark.parametrize(
    ("models", "names"),
    [
        ([ridge(alpha=3), nested("Lasso"), pipeline(RIDGE)], ["Ridge", "Lasso", "Pipeline"]),
        ([ridge(alpha=1, tol=1), ridge(alpha=10, tol=1)], ["Ridge(alpha=1)", "Ridge(alpha=10)"]),
        ([RIDGE, ridge(alpha=2)], ["Ridge", "Ridge(alpha=2)"]),
        ([ridge(alpha=2), RIDGE], ["Ridge(alpha=2)", "Ridge(alpha=default)"]),
        ([RIDGE, RIDGE], ["Ridge", "Ridge_2"]),
        ([ridge(alpha=2) | {"name": "mine"}, ridge(alpha=3)], ["mine", "Ridge"]),
        (
            [RIDGE, RIDGE | {"features": ["a", "b"]}, RIDGE | {"exclude": ["a"]}],
            ["Ridge", "Ridge(features=a+b)", "Ridge(exclude=a)"],
        ),
        (
            [RIDGE | {"preprocess": "none"}, RIDGE | {"preprocess": [step("PCA")]}],
            ["Ridge(preprocess=none)", "Ridge(steps=PCA)"],
        ),
        (
            [RIDGE | {"preprocess": [step("PCA", n_components=n)]} for n in (2, 3)],
            ["Ridge(PCA.n_components=2)", "Ridge(PCA.n_components=3)"],
        ),
        (
            [nested("GaussianNB") | {"threshold": each} for each in (0, "tune")],
            ["GaussianNB(threshold=0.0)", "GaussianNB(threshold=tune)"],
        ),
        ([RIDGE, RIDGE | {"tune": {"grid": {"alpha": [1]}}}], ["Ridge", "Ridge(tune=alpha)"]),
        ([pipeline(SCALER, RIDGE), pipeline(SCALER, nested("Lasso"))], ["Ridge", "Lasso"]),
        (
            [pipeline(SCALER, ridge(alpha=1)), pipeline(SCALER, ridge(alpha=2))],
            ["Ridge(alpha=1)", "Ridge(alpha=2)"],
        ),
        (
            [pipeline(SCALER, RIDGE), nested("Pipeline", steps=[SCALER, nested("PCA"), RIDGE])],
            ["Ridge(steps=StandardScaler)", "Ridge(steps=StandardScaler+PCA)"],
        ),
        (
            [nested("BaggingRegressor", estimator=ridge(alpha=each)) for each in (1, 2)],
            ["BaggingRegressor(Ridge.alpha=1)", "BaggingRegressor(Ridge.alpha=2)"],
        ),
        (
            [RIDGE | {"grid": {"alpha": [each]}} for each in (1, 2)],
            ["Ridge(alpha=1)", "Ridge(alpha=2)"],
        ),
        ([RIDGE | {"grid": {"alpha": [1]}}, ridge(alpha=1)], ["Ridge(alpha=1)", "Ridge_2"]),
        ([ridge(**dict.fromkeys("abcde", n)) for n in (1, 2)], ["Ridge(a=1)", "Ridge(a=2)"]),
        ([ridge(b=1, a=1), ridge(a=2, b=2)], ["Ridge(a=1, b=1)", "Ridge(a=2, b=2)"]),
        ([ridge(a=1), RIDGE | {"grid": {"a": [1]}}], ["Ridge(a=1)", "Ridge_2(a=1)"]),
        ([ridge(a=200 * "x"), ridge(a="\0")], ["Ridge", "Ridge_2"]),
    ],
)
def test_names(models, names):
    assert names_of(*models) == names


def test_names_are_unique_and_lasting_and_never_another_models_number():
    draw = random.Random(0)
    for _ in range(200):
        models = [
            ridge(**{key: draw.randint(1, 2) for key in draw.sample("abcd", draw.randint(0, 2))})
            | draw.choice([{}, {}, {"grid": {"a": [1, 2]}}])
            for _ in range(draw.randint(2, 5))
        ]
        numbered = [
            each | {"name": f"Ridge_{at + 1}" if at else "Ridge"} for at, each in enumerate(models)
        ]
        names, places = names_of(*models), {n: at for at, n in enumerate(names_of(*numbered))}
        assert len(set(names)) == len(places)
        assert all(places.get(name, at) == at for at, name in enumerate(names))
        assert [each.name for each in candidates_of(with_names(specs(*models)))] == names

"""Figures from An Introduction to Statistical Learning with Python, and scikit-learn's guides."""

import pytest
from sklearn.datasets import make_moons

from harness.tables import frame_of, rdataset


@pytest.mark.parametrize(
    ("cv", "published"),
    [
        ({"method": "leave_one_out"}, [24.2315, 19.2482, 19.3350, 19.4244, 19.0332]),
        ({"method": "kfold", "n_splits": 10}, [24.2077, 19.1853, 19.2763, 19.4785, 19.1372]),
    ],
)
def test_polynomials_on_auto(service, cv, published):
    models = [
        {
            "estimator": "LinearRegression",
            "preprocess": [
                {"transformer": "StandardScaler"},
                {"transformer": "PolynomialFeatures", "params": {"degree": degree}},
            ],
        }
        for degree in range(1, 6)
    ]
    dataset = service.upload(rdataset("ISLR", "Auto"), "csv")
    source = {"id": dataset, "target": "mpg", "features": ["horsepower"]}
    job = service.run({"dataset": source, "models": models, "cv": cv, "metrics": ["mse"]})
    values = [result["scores"]["mse"]["value"] for result in job["results"]]
    assert values == pytest.approx(published, abs=5e-5)


def test_linear_svc_on_iris(service):
    job = service.evaluate(
        rdataset("datasets", "iris"),
        "Species",
        models=[{"estimator": "SVC", "params": {"kernel": "linear"}, "preprocess": "none"}],
        cv={"method": "stratified_kfold", "shuffle": False},
        metrics=["accuracy"],
    )
    assert job["results"][0]["scores"]["accuracy"]["value"] == pytest.approx(0.98)


def test_corrected_t_test_on_moons(service):
    job = service.evaluate(
        frame_of(*make_moons(100, noise=0.352, random_state=1)),
        models=[{"estimator": "SVC", "preprocess": "none", "grid": {"kernel": ["rbf", "linear"]}}],
        cv={"n_splits": 10, "repeats": 10},
        metrics=["roc_auc"],
    )
    [comparison] = job["comparisons"]
    assert comparison["corrected_t"]["statistic"] == pytest.approx(0.750, abs=5e-4)
    assert comparison["corrected_t"]["p_value"] == pytest.approx(0.455, abs=1e-3)

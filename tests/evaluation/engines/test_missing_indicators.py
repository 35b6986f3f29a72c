"""`auto` gives a number its indicator only in the folds whose training rows have a gap."""

import numpy as np
import pandas as pd
import pytest

from harness.tables import data_of
from tenfold.evaluation.engines.registry import engine_named
from tenfold.spec.cv import KFold, LeaveOneOut
from tests.evaluation.engines.support import job_of, served_share


@pytest.mark.parametrize("cv", [KFold(method="kfold", seed=0), LeaveOneOut(method="leave_one_out")])
@pytest.mark.parametrize(
    ("engine", "task", "model"),
    [
        ("linear", "regression", {"estimator": "Ridge"}),
        ("linear", "regression", {"estimator": "LinearRegression"}),
        ("bayes", "classification", {"estimator": "GaussianNB"}),
        (
            "neighbours",
            "regression",
            {"estimator": "KNeighborsRegressor", "grid": {"n_neighbors": [3, 5]}},
        ),
    ],
)
def test_engines_serve_it_with_a_refits_numbers(engine, task, model, cv):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(120, 3)), columns=["whole", "often", "once"])
    y = frame.sum(axis=1) + random.normal(size=120)
    frame.loc[random.random(120) < 0.3, "often"] = np.nan
    frame.loc[7, "once"] = np.nan
    job = job_of(data_of(frame, y if task == "regression" else y > 0, task), cv, model)
    assert served_share(engine_named(engine), job) >= 0.8
    if engine == "linear":
        held_out = [fold for fold in job.every_fold if 7 in job.context.folds.split(fold)[1]]
        assert served_share(engine_named(engine), job, folds=held_out) == 1

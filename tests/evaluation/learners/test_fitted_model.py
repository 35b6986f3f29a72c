"""A fitted model predicts from raw columns, and a collector is handed one for each fold."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from harness.tables import data_of
from tenfold.evaluation.engines.registry import REFIT, assign
from tenfold.evaluation.engines.runner import run_unit
from tenfold.evaluation.learners.learner import Learner
from tenfold.evaluation.preprocessing.inputs import TrainSet
from tests.evaluation.engines.support import job_of
from tests.evaluation.preprocessing.test_auto import awkward_table
from tests.evaluation.splitters.support import cv_of
from tests.evaluation.support import nested, run, specs, step

FRAME = awkward_table().assign(x=np.random.default_rng(0).normal(size=120))
Y = FRAME.x.to_numpy() + (FRAME.kind == "b").to_numpy()
TRAIN, TEST = np.arange(90), np.arange(90, 120)
STEPS = [step("OneHotEncoder", ["code", "kind"], handle_unknown="ignore"), step("MaxAbsScaler")]
FEW = FRAME[["kind", "code", "x"]]
NATIVE = {"preprocess": "none"}
CASES = [
    (nested("Ridge"), FRAME),
    (nested("Ridge") | {"preprocess": STEPS}, FEW),
    (nested("HistGradientBoostingRegressor", max_iter=5) | NATIVE, FEW),
    (nested("LGBMRegressor", n_estimators=5, min_child_samples=2) | NATIVE, FEW),
    (nested("XGBRegressor", n_estimators=5, enable_categorical=True) | NATIVE, FEW),
]


def table(frame):
    return data_of(frame, Y, "regression", text=["note"] if "note" in frame else ())


@pytest.mark.parametrize(("model", "frame"), CASES)
def test_it_predicts_as_the_engine_does_for_any_rows_and_for_a_shuffled_column(model, frame):
    data = table(frame)
    fitted = Learner(*specs(model), data, 0).fit(TrainSet.of(data, TRAIN))
    (batch,) = run([model], data, [(TRAIN, TEST)])
    np.testing.assert_allclose(fitted.predict(data, TEST).predicted, batch.test.predicted)
    # A table of one row has other levels and codes. XGBoost refuses a column with no level.
    for at in np.flatnonzero(frame.kind[TEST].notna())[:3]:
        alone = fitted.predict(data.take(TEST[[at]])).predicted
        np.testing.assert_allclose(alone, batch.test.predicted[[at]])

    order = np.r_[TRAIN, TEST[::-1]]
    columns = tuple(each.take(order) if each.name == "x" else each for each in data.features)
    shuffled = fitted.predict(replace(data, features=columns), TEST).predicted
    (rewritten,) = run([model], table(frame.assign(x=frame.x.to_numpy()[order])), [(TRAIN, TEST)])
    np.testing.assert_allclose(shuffled, rewritten.test.predicted)
    assert not np.allclose(shuffled, batch.test.predicted)


def test_the_auto_pipeline_and_the_estimator_predict_from_a_dataframe_alone():
    data = table(FEW)
    fitted = Learner(*specs(nested("Ridge")), data, 0).fit(TrainSet.of(data, TRAIN))
    pipeline, ridge = pickle.loads(pickle.dumps((fitted.preprocessor.pipeline, fitted.estimator)))
    predicted = ridge.predict(pipeline.transform(FEW.iloc[TEST]))
    np.testing.assert_allclose(predicted, fitted.predict(data, TEST).predicted)


def test_it_is_fitted_to_the_target_and_weights_that_it_is_given():
    data = table(FEW)
    train = replace(TrainSet.of(data, TRAIN), target=TRAIN * 1.0, weight=(TRAIN < 3) * 1.0)
    fitted = Learner(*specs(nested("DummyRegressor")), data, 0).fit(train)
    assert fitted.predict(data, TEST).predicted.tolist() == [1.0] * len(TEST)


def collecting(collect, *models):
    return job_of(table(FRAME[["kind", "x"]]), cv_of("kfold"), *models, collect=collect)


def test_a_collector_gets_each_folds_final_model_in_fold_order():
    tuned = nested("Ridge") | {"tune": {"grid": {"alpha": [1, 9]}, "cv": cv_of("kfold")}}
    job = collecting(
        lambda model, data, rows: model.predict(data.take(rows)).predicted.tolist(),
        nested("Ridge"),
        tuned,
    )
    served = list(assign(job.context, job.candidates))
    assert [engine.name for engine, _ in served] == ["tuning", "refit"]
    for engine, group in served:
        (scored,) = run_unit(engine, job.context, group.candidates, job.every_fold).scored.values()
        assert len(scored.batch.collected) == 5
        np.testing.assert_allclose(np.hstack(scored.batch.collected), scored.batch.test.predicted)


def test_a_collector_that_raises_fails_that_model_alone():
    job = collecting(
        lambda model, *_: model.estimator.alpha, nested("DummyRegressor"), nested("Ridge")
    )
    result = run_unit(REFIT, job.context, job.candidates, job.every_fold)
    assert result.failures[0].message.startswith("AttributeError")
    assert (result.scored[1].batch.collected, result.declined) == ([1.0] * 5, [])

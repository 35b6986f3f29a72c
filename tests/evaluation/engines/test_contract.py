"""What every engine promises, and proof that the checks catch an engine that breaks a promise."""

from dataclasses import replace

import numpy as np
import pytest

from harness.tables import data_of
from tenfold.evaluation.engines.base import ModelGroup
from tenfold.evaluation.engines.linear.engine import LinearEngine
from tenfold.evaluation.engines.refit import RefitEngine
from tenfold.evaluation.engines.registry import ENGINES
from tenfold.evaluation.engines.tuning import TuningEngine
from tests.evaluation.engines.support import SCALER, answers_of, job_of, joined, served_share
from tests.evaluation.engines.tables import labels_of, ordinary
from tests.evaluation.splitters.support import cv_of

INNER = {"method": "kfold", "n_splits": 2}
SERVES = {
    "tuning": {"estimator": "Ridge", "tune": {"grid": {"alpha": [0.1, 10]}, "cv": INNER}},
    "linear": {"estimator": "Ridge", "grid": {"alpha": [0.1, 10]}},
    "bayes": {"estimator": "GaussianNB"},
    "neighbours": {"estimator": "KNeighborsClassifier", "grid": {"n_neighbors": [1, 4]}},
    "logistic": {"estimator": "LogisticRegression", "grid": {"C": [0.1, 10]}},
    "kernel": {"estimator": "SVR", "grid": {"C": [0.1, 10]}},
    "prefix": {"estimator": "GradientBoostingRegressor", "grid": {"n_estimators": [1, 2]}},
    "refit": {"estimator": "Lasso", "params": {"alpha": 0.1}},
}
JOBS = {
    "k-fold with training scores": (cv_of("kfold", n_splits=3, repeats=2), True),
    "leave-one-out": (cv_of("leave_one_out"), False),
}


def job_for(engine, kind):
    X, signal = ordinary(18, 3)
    classifies = engine.name in ("bayes", "neighbours", "logistic")
    task, y = ("classification", labels_of(signal)) if classifies else ("regression", signal)
    cv, train_scores = JOBS[kind]
    model = SERVES[engine.name] | {"preprocess": SCALER}
    return job_of(data_of(X, y, task), cv, model, train_scores=train_scores)


def answers_ordinary_data_as_a_refit_does(engine, job):
    plain = TuningEngine([RefitEngine()]) if engine.name == "tuning" else RefitEngine()
    assert served_share(engine, job, plain) == 1


def plans_each_candidate_once(engine, job):
    groups = engine.plan(job.context, job.candidates)
    assert [each for group in groups for each in group.candidates] == job.candidates
    assert all(group.folds_per_unit is None or group.folds_per_unit > 0 for group in groups)


def yields_well_formed_batches(engine, job):
    for batches in answers_of(engine, job).values():
        for batch in batches:
            assert (np.diff(batch.test.folds) > 0).all()
            assert batch.fit_seconds.shape == batch.test.folds.shape
            assert (batch.fit_seconds > 0).all()
            assert (batch.train is not None) == job.context.train_scores
            assert batch.test.predicted.dtype == job.context.data.y.dtype


def answers_only_the_folds_asked_for(engine, job):
    for batches in answers_of(engine, job, [1, 4]).values():
        assert joined(batches).folds.tolist() == [1, 4]


def gives_the_same_bits_however_it_is_run(engine, job):
    together = answers_of(engine, job)
    apart = [
        answers_of(engine, job.but(slots=3, threads=2), job.every_fold[at::3]) for at in range(3)
    ]
    for candidate, batches in together.items():
        whole, pieced = joined(batches), joined([one for part in apart for one in part[candidate]])
        np.testing.assert_array_equal(pieced.predicted, whole.predicted)
        np.testing.assert_array_equal(pieced.proba, whole.proba)


def leaves_the_data_alone(engine, job):
    before = job.context.data.y.copy()
    answers_of(engine, job)
    np.testing.assert_array_equal(job.context.data.y, before)


PROMISES = [
    answers_ordinary_data_as_a_refit_does,
    plans_each_candidate_once,
    yields_well_formed_batches,
    answers_only_the_folds_asked_for,
    gives_the_same_bits_however_it_is_run,
    leaves_the_data_alone,
]


@pytest.mark.usefixtures("tiny_tables_are_served")
@pytest.mark.parametrize("kind", JOBS)
@pytest.mark.parametrize("promise", PROMISES)
@pytest.mark.parametrize("engine", ENGINES, ids=lambda engine: engine.name)
def test_every_engine(engine, promise, kind):
    promise(engine, job_for(engine, kind))


def scaled_by(batch, factor):
    return replace(batch, test=replace(batch.test, predicted=batch.test.predicted * factor))


class ScalesByTheWholeTable(LinearEngine):
    def run(self, context, candidates, folds):
        X = np.column_stack([column.numbers for column in context.data.features])
        leaked = replace(context, data=data_of(X / X.std(axis=0), context.data.y, "regression"))
        for candidate in candidates:
            bare = replace(candidate, spec=candidate.spec.model_copy(update={"preprocess": "none"}))
            yield from (
                replace(one, candidate=candidate) for one in super().run(leaked, [bare], folds)
            )


class Approximates(LinearEngine):
    def run(self, context, candidates, folds):
        return (scaled_by(batch, 1 + 1e-7) for batch in super().run(context, candidates, folds))


class AlwaysDeclines(LinearEngine):
    def run(self, context, candidates, folds):
        return iter(())


class AnswersTwice(LinearEngine):
    def run(self, context, candidates, folds):
        return iter([*super().run(context, candidates, folds)] * 2)


class PlansTwice(LinearEngine):
    def plan(self, context, candidates):
        return [ModelGroup(candidates), ModelGroup(candidates)]


class ForgetsTrainingRows(LinearEngine):
    def run(self, context, candidates, folds):
        return super().run(replace(context, train_scores=False), candidates, folds)


class RunsEveryFold(LinearEngine):
    def run(self, context, candidates, folds):
        return super().run(context, candidates, np.arange(context.folds.count))


class DependsOnItsUnit(LinearEngine):
    def run(self, context, candidates, folds):
        factor = 1 + 1e-15 * len(folds)
        return (scaled_by(batch, factor) for batch in super().run(context, candidates, folds))


class CentresTheTargetInPlace(LinearEngine):
    def run(self, context, candidates, folds):
        context.data.y[:] -= context.data.y.mean()
        return super().run(context, candidates, folds)


@pytest.mark.parametrize(
    ("broken", "promise"),
    [
        (ScalesByTheWholeTable, answers_ordinary_data_as_a_refit_does),
        (Approximates, answers_ordinary_data_as_a_refit_does),
        (AlwaysDeclines, answers_ordinary_data_as_a_refit_does),
        (AnswersTwice, answers_ordinary_data_as_a_refit_does),
        (PlansTwice, plans_each_candidate_once),
        (ForgetsTrainingRows, yields_well_formed_batches),
        (RunsEveryFold, answers_only_the_folds_asked_for),
        (DependsOnItsUnit, gives_the_same_bits_however_it_is_run),
        (CentresTheTargetInPlace, leaves_the_data_alone),
    ],
)
def test_a_broken_engine_is_rejected(broken, promise):
    with pytest.raises(AssertionError):
        promise(broken(), job_for(broken, "k-fold with training scores"))

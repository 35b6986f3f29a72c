"""A Pipeline that is taken apart gives the numbers, errors and warnings that it would whole."""

import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import NuSVC

from harness.tables import data_of
from tenfold.evaluation.engines import many_targets
from tenfold.evaluation.engines.base import Failure
from tenfold.evaluation.engines.common_steps import sharing_steps
from tenfold.evaluation.engines.fitting import prepare_fold
from tenfold.evaluation.engines.one_form import taken_apart
from tenfold.evaluation.engines.quick.learner import QuickLearner
from tenfold.evaluation.engines.refit import RefitEngine
from tenfold.evaluation.engines.registry import REFIT, TUNING, assign
from tenfold.evaluation.engines.shortcuts.blocks import Block
from tenfold.evaluation.engines.shortcuts.matched_preprocessing import match_preprocessing
from tenfold.evaluation.engines.swapped_columns import predict_swapped
from tenfold.evaluation.engines.tuning import TuningEngine
from tenfold.evaluation.learners.learner import Learner
from tenfold.evaluation.preprocessing.inputs import TrainSet
from tenfold.spec.given_as import GivenAs
from tenfold_client.request.estimators import describe_estimator
from tests.evaluation.engines.pipelines import (
    LABELS,
    NUMBERS,
    ROWS,
    as_sent,
    random_pipeline,
    table,
)
from tests.evaluation.engines.support import answers_of, job_of, served_share
from tests.evaluation.splitters.support import cv_of

SEEDS = range(24)
PLAIN = RefitEngine()
FOLDS, ONE_OUT = cv_of("kfold", n_splits=3), cv_of("leave_one_out")


def job_for(pipeline, X, y, cv=FOLDS, weight=None, **fields):
    data = data_of(
        X, y, "classification" if is_classifier(pipeline) else "regression", weight=weight
    )
    return job_of(data, cv, describe_estimator(pipeline, X) | {"preprocess": "none"} | fields)


def random_job(seed, cv=FOLDS):
    pipeline, X, y = random_pipeline(seed)
    takes_weights = seed % 4 == 0 and not hasattr(pipeline[-1], "n_neighbors")
    weight = np.random.default_rng(seed).integers(1, 4, ROWS) / 2 if takes_weights else None
    job = job_for(pipeline, X, y, cv, weight)
    if is_as_given(seed):
        sent, given_as = as_sent(X)
        data = job_for(pipeline, sent, y, cv, weight).context.data
        job = job.but(data=replace(data, given_as=given_as))
    return job, pipeline, X, y


def is_as_given(seed):
    """As the client sends it, and so with the dtypes that scikit-learn is given."""
    return seed % 5 > 0


def outcome(engine, job, fold):
    return next(engine.run(job.context, job.candidates, np.array([fold])))


def assert_same_bits(got, want):
    assert (type(got), got.shape) == (type(want), want.shape)
    if isinstance(want, pd.DataFrame) or want.dtype == object:
        pd.testing.assert_frame_equal(pd.DataFrame(got), pd.DataFrame(want), check_exact=True)
    elif sparse.issparse(want):
        for name in ("data", "indices", "indptr"):
            np.testing.assert_array_equal(getattr(got, name), getattr(want, name), strict=True)
    else:
        assert (got.dtype, np.isfortran(got)) == (want.dtype, np.isfortran(want))
        assert got.tobytes() == want.tobytes()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_refit_is_the_whole_pipelines_and_scikit_learns(seed):
    job, pipeline, X, y = random_job(seed)
    data, fold = job.context.data, seed % 3
    got, want = outcome(REFIT, job, fold), outcome(PLAIN, job, fold)
    train, test = job.context.folds.split(fold)
    weights = {} if data.weight is None else {"sample_weight": data.weight[train]}
    weights = {f"{pipeline.steps[-1][0]}__{key}": value for key, value in weights.items()}

    def by_scikit_learn():
        with warnings.catch_warnings(action="ignore"):
            fitted = clone(pipeline).fit(X.iloc[train], y[train], **weights)
            return getattr(fitted, "predict_proba", fitted.predict)(X.iloc[test])

    if isinstance(want, Failure):
        assert got == want
        if is_as_given(seed):
            with pytest.raises((ValueError, TypeError)):
                by_scikit_learn()
        return
    assert (got.candidate, set(got.warnings)) == (want.candidate, set(want.warnings))
    np.testing.assert_array_equal(got.test.predicted, want.test.predicted)
    np.testing.assert_array_equal(got.test.proba, want.test.proba)
    ours = got.test.predicted if got.test.proba is None else got.test.proba
    if is_as_given(seed):
        np.testing.assert_array_equal(ours, by_scikit_learn())


@pytest.mark.parametrize("seed", SEEDS)
def test_the_estimator_gets_the_same_matrix(seed):
    job = random_job(seed)[0]
    context, [candidate] = job.context, job.candidates
    spec = taken_apart(candidate.spec, context.data)
    assert spec is not candidate.spec
    try:
        want = prepare_fold(context, Learner(spec, context.data, 0).preprocessor, 0)
    except (ValueError, TypeError):
        return  # The test above compares errors.
    got = prepare_fold(context, QuickLearner(spec, context.data, 0).preprocessor, 0)
    assert_same_bits(got.train.features, want.train.features)
    assert_same_bits(got.test.features, want.test.features)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_design_is_the_fitted_matrix_on_each_fold_that_it_claims(seed):
    job = random_job(seed, [ONE_OUT, cv_of("kfold", n_splits=9), cv_of("bootstrap")][seed % 3])[0]
    context = job.context
    spec = taken_apart(job.candidates[0].spec, context.data)
    design = match_preprocessing(spec.preprocess, context.data, context)
    for fold in design.matched(context, job.every_fold[:ROWS]) if design else ():
        fitted = prepare_fold(context, QuickLearner(spec, context.data, 0).preprocessor, fold)
        values = design.read(fitted.train.rows).T
        values = design.filled(values, design.medians(Block(context, np.array([fold]))))
        is_kept = ~design.indicators | values.any(axis=0)
        spread = np.where(design.scaled & (values.std(axis=0) > 1e-12), values.std(axis=0), 1)
        values = (values - design.centred * values.mean(axis=0)) / spread
        expected = values[:, design.order[is_kept[design.order]]]
        assert not fitted.warnings
        np.testing.assert_allclose(np.asarray(fitted.train.features, float), expected, atol=1e-10)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fast_engine_agrees_with_the_whole_pipeline(seed):
    job = random_job(seed, ONE_OUT)[0]
    [(engine, _)] = assign(job.context, job.candidates)
    if engine is not REFIT:
        served_share(engine, job, PLAIN, folds=[0, 5, 20])


X, Y = table(np.random.default_rng(3), gaps=False)
X = X.astype({"floor": int, "visits": float})
X["town"] = np.resize(list("zam"), ROWS).astype(object)  # Every fold has every level.
GAPPED = X.assign(age=X.age.mask(X.index % 7 == 0), town=X.town.mask(X.index % 5 == 0))


def columns(numbers, labels, **options):
    return make_column_transformer((numbers, NUMBERS), (labels, LABELS), **options)


@pytest.mark.parametrize(
    ("steps", "features"),
    [
        ([StandardScaler()], X[NUMBERS]),
        ([PolynomialFeatures(), StandardScaler()], X[NUMBERS]),
        ([columns(StandardScaler(), OneHotEncoder())], X),
        ([columns(MinMaxScaler(), OneHotEncoder(drop="first"), remainder="passthrough")], X),
        ([columns("passthrough", OrdinalEncoder()), "passthrough", StandardScaler()], X),
        (
            [
                columns(
                    make_pipeline(SimpleImputer(), StandardScaler()),
                    make_pipeline(
                        SimpleImputer(strategy="constant"), OneHotEncoder(drop="if_binary")
                    ),
                )
            ],
            GAPPED,
        ),
    ],
)
def test_everyday_pipelines_need_no_refit(steps, features):
    job = job_for(make_pipeline(*steps, Ridge()), features, Y, ONE_OUT)
    [(engine, group)] = assign(job.context, job.candidates)
    assert (engine.name, group.candidates) == ("linear", job.candidates)
    assert served_share(engine, job, PLAIN, folds=range(0, ROWS, 6)) > 0.6


def test_each_fold_decides_between_dense_and_sparse():
    labels = pd.DataFrame({"sex": ["f"] * 24 + ["m"] * 12})
    # Without an "f", 12 of 35 cells are set; without an "m", 11.
    encode = make_column_transformer((OneHotEncoder(drop="first"), [0]), sparse_threshold=1 / 3)
    job = job_for(make_pipeline(encode, Ridge()), labels, Y, ONE_OUT)
    [(engine, _)] = assign(job.context, job.candidates)
    assert served_share(engine, job, PLAIN) == 24 / 36


def test_a_sparse_matrix_is_not_made_dense_for_an_estimator_that_refuses_it():
    job = job_for(make_pipeline(OneHotEncoder(), GaussianNB()), X[["sex"]], Y > 3)
    assert "Sparse data was passed" in outcome(REFIT, job, 0).message


def test_a_step_that_overwrites_its_input_does_so_once_for_each_output():
    jobs = [
        job_for(make_pipeline(StandardScaler(copy=copy), GaussianNB()), X[NUMBERS], Y > 3)
        for copy in (True, False)
    ]
    np.testing.assert_array_equal(*(outcome(PLAIN, job, 0).test.proba for job in jobs))


def counting_fits(monkeypatch, *classes):
    fits = Counter()
    for cls in classes:

        def counted(self, *given, fit=cls.fit_transform):
            fits[type(self).__name__] += 1
            return fit(self, *given)

        monkeypatch.setattr(cls, "fit_transform", counted)
    return fits


SEARCHED = make_pipeline(VarianceThreshold(), PCA(), LogisticRegression())
GRID = {"logisticregression__C": [0.1, 1, 10], "pca__n_components": [1, 2]}


@pytest.mark.parametrize("last", [LogisticRegression(), Ridge()])
def test_a_grid_fits_each_distinct_run_of_steps_once_a_fold(monkeypatch, last):
    name, y = ("C", Y > 3) if is_classifier(last) else ("alpha", Y)
    pipeline = make_pipeline(VarianceThreshold(), PCA(), last)
    grid = {f"{pipeline.steps[-1][0]}__{name}": [0.1, 1, 10], "pca__n_components": [1, 2]}
    job = job_for(pipeline, X[NUMBERS], y, grid=grid)
    [(engine, group)] = assign(job.context, job.candidates)
    assert served_share(engine, job, PLAIN) == 1
    fits = counting_fits(monkeypatch, VarianceThreshold, PCA)
    list(engine.run(job.context, group.candidates, job.every_fold))
    assert fits == {"VarianceThreshold": 3, "PCA": 6}


def test_tuning_shares_steps_and_reports_the_parameters_as_written(monkeypatch):
    tune = {"grid": GRID, "cv": {"method": "kfold", "n_splits": 2}}
    job = job_for(SEARCHED, X[NUMBERS], Y > 3, tune=tune)
    want = outcome(TuningEngine([PLAIN]), job, 0)
    fits = counting_fits(monkeypatch, VarianceThreshold, PCA)
    got = outcome(TUNING, job, 0)
    assert fits == {"VarianceThreshold": 2 + 1, "PCA": 4 + 1}
    assert got.chosen_params == want.chosen_params
    assert got.chosen_params[0].keys() == GRID.keys()
    np.testing.assert_array_equal(got.test.proba, want.test.proba)


def test_a_grid_may_replace_a_step_or_reach_into_one():
    pipeline = make_pipeline(columns(StandardScaler(), OneHotEncoder()), MinMaxScaler(), Ridge())
    grid = {
        "columntransformer__onehotencoder__drop": [None, "first"],
        "minmaxscaler": ["passthrough", describe_estimator(StandardScaler())],
        "ridge": [describe_estimator(Ridge(3.0)), {"estimator": "Lasso"}],
        "ridge__fit_intercept": [False],
    }
    job = job_for(pipeline, X, Y, grid=grid)
    forms = [taken_apart(each.spec, job.context.data) for each in job.candidates]
    assert {(each.estimator, len(each.preprocess)) for each in forms} == {
        *(("Ridge", 1), ("Ridge", 2), ("Lasso", 1), ("Lasso", 2))
    }
    assert served_share(REFIT, job, PLAIN, folds=[0]) == 1


def test_a_pipeline_whose_classes_are_swapped_stays_whole():
    pipeline = make_pipeline(SelectKBest(k=1), LogisticRegression())
    job = job_for(pipeline, X[NUMBERS], Y > 3)
    spec = job.candidates[0].spec.with_choice({"selectkbest__score_func": "r_regression"})
    assert taken_apart(spec, replace(job.context.data, positive=0)) is spec
    assert taken_apart(spec, job.context.data) is not spec


def test_a_collector_gets_the_pipeline_as_it_was_written():
    job = job_for(SEARCHED, X[NUMBERS], Y > 3)
    job = job.but(collect=lambda model, *_: [*model.estimator.named_steps])
    assert outcome(REFIT, job, 0).collected == [[*SEARCHED.named_steps]]


@pytest.mark.parametrize("last", [Ridge(), GaussianNB()])
def test_the_analyses_shortcuts_serve_a_pipeline(last):
    pipeline = make_pipeline(columns(StandardScaler(), OneHotEncoder()), last)
    job = job_for(pipeline, X, Y > 3 if is_classifier(last) else Y)
    context, spec = job.context, job.candidates[0].spec
    data, (train, test) = context.data, context.folds.split(0)
    assert many_targets.most_at_once(data, spec)
    predicted = many_targets.predict(context, spec, data.y[None])[0][0]
    np.testing.assert_allclose(predicted[test], outcome(PLAIN, job, 0).test.predicted)

    model, lent = Learner(spec, data, 0).fit(TrainSet.of(data, train)), train[: len(test)]
    _, *swapped = predict_swapped(model, data, test, lent[None])
    for moved, got in zip(data.features, swapped, strict=True):
        features = tuple(each.take(lent if each is moved else test) for each in data.features)
        want = model.predict(replace(data.take(test), features=features))
        assert all(ours == pytest.approx(theirs) for ours, theirs in zip(got, want, strict=True))


def test_many_targets_leaves_a_sparse_matrix_to_its_own_solver():
    job = job_for(make_pipeline(OneHotEncoder(), Ridge()), X[LABELS], Y)
    assert many_targets.most_at_once(job.context.data, job.candidates[0].spec) is None


def test_a_pipeline_that_passes_data_frames_is_served_too():
    job = job_for(make_pipeline(StandardScaler(), PCA(), Ridge()), X[NUMBERS], Y)
    for last, engine_name in (("passthrough", "linear"), ({"estimator": "PCA"}, "refit")):
        spec = job.candidates[0].spec.with_choice(
            {"pca": last, "standardscaler__set_output": "pandas"}
        )
        job.candidates = [replace(job.candidates[0], spec=spec)]
        [(engine, _)] = assign(job.context, job.candidates)
        assert (engine.name, served_share(engine, job, PLAIN)) == (engine_name, 1)


@pytest.mark.parametrize("first", [StandardScaler(), Normalizer(), "passthrough"])
def test_columns_are_picked_from_an_array_as_scikit_learn_picks_them(first):
    values = np.ascontiguousarray(X[[*NUMBERS, "floor"]])
    pick = make_column_transformer((first, [2, 0, 1]), (OneHotEncoder(), [-1]))
    job = job_for(make_pipeline(pick, Ridge()), values, Y)
    context = job.but(data=replace(job.context.data, given_as=GivenAs(container="array"))).context
    spec = taken_apart(job.candidates[0].spec, context.data)
    fold = prepare_fold(context, QuickLearner(spec, context.data, 0).preprocessor, 0)
    assert_same_bits(fold.train.features, pick.fit_transform(values[fold.train.rows]))
    assert_same_bits(fold.test.features, pick.transform(values[fold.test.rows]))


def test_everyday_steps_run_without_scikit_learns_transformers(monkeypatch):
    """A fault in the quick ones would otherwise cost only time, and so go unseen."""
    monkeypatch.setattr("sklearn.preprocessing._data.validate_data", None)
    for cls in (ColumnTransformer, SimpleImputer, OneHotEncoder, OrdinalEncoder):
        monkeypatch.setattr(cls, "transform", None)
    for scaler, encoder in ((StandardScaler, OneHotEncoder), (RobustScaler, OrdinalEncoder)):
        numbers = make_pipeline(SimpleImputer(strategy="median"), scaler(), MinMaxScaler())
        labels = make_pipeline(SimpleImputer(strategy="most_frequent"), encoder())
        job = job_for(make_pipeline(columns(numbers, labels), Ridge()), GAPPED, Y)
        assert not isinstance(outcome(REFIT, job, 0), Failure)


@pytest.mark.parametrize("last", [Ridge(), KNeighborsRegressor(3, weights="distance")])
def test_a_mean_is_not_taken_from_a_sum_that_a_tested_outlier_swamps(last):
    features = GAPPED[NUMBERS].copy()
    features.loc[1, "age"] = 1e15
    job = job_for(make_pipeline(SimpleImputer(), last), features, Y, ONE_OUT)
    spec = taken_apart(job.candidates[0].spec, job.context.data)
    design = match_preprocessing(spec.preprocess, job.context.data)
    fills = design.medians(Block(job.context, np.array([1, 2])))[:, 0]
    np.testing.assert_allclose(fills, [np.nan, features.age.drop(2).mean()])
    [(engine, _)] = assign(job.context, job.candidates)
    assert served_share(engine, job, PLAIN, folds=[1, 2]) < 1


@pytest.mark.parametrize(
    ("engine_name", "last", "key", "values"),
    [
        ("refit", Ridge(), "alpha", [1]),
        ("linear", Ridge(), "alpha", [1, 2, 3]),
        ("neighbours", KNeighborsRegressor(), "n_neighbors", [1, 3]),
        ("prefix", ExtraTreesRegressor(random_state=0), "n_estimators", [1, 2]),
    ],
)
def test_train_scores_are_those_of_the_fitted_pipeline(engine_name, last, key, values):
    """A target encoder hands the fit other values than it gives the same rows afterwards."""
    pipeline = make_pipeline(columns(StandardScaler(), TargetEncoder(cv=KFold(3))), last)
    key = f"{pipeline.steps[-1][0]}__{key}"
    job = job_for(pipeline, X, Y, grid={key: values}).but(train_scores=True)
    [(engine, _)] = assign(job.context, job.candidates)
    [batch] = answers_of(engine, job, [0])[job.candidates[0]]
    rows = batch.train.rows
    fitted = clone(pipeline).set_params(**{key: values[0]}).fit(X.iloc[rows], Y[rows])
    assert engine.name == engine_name
    np.testing.assert_allclose(batch.train.predicted, fitted.predict(X.iloc[rows]))


@pytest.mark.parametrize("encoder", [OneHotEncoder(), OrdinalEncoder()])
def test_integers_too_long_for_a_float_stay_apart_as_levels(encoder):
    features = X[["age"]].assign(id=10**18 + np.arange(ROWS) % 3)
    pipeline = make_pipeline(make_column_transformer((encoder, ["id"])), Ridge())
    job, given_as = (
        job_for(pipeline, features, Y),
        GivenAs(container="frame", dtypes={"id": "int64"}),
    )
    job = job.but(data=replace(job.context.data, given_as=given_as))
    [(engine, _)] = assign(job.context, job.candidates)
    train, test = job.context.folds.split(0)
    want = pipeline.fit(features.iloc[train], Y[train]).predict(features.iloc[test])
    np.testing.assert_allclose(outcome(engine, job, 0).test.predicted, want)


def test_a_step_that_is_fitted_once_may_give_a_data_frame():
    pipeline = make_pipeline(PolynomialFeatures().set_output(transform="pandas"), Ridge())
    job = job_for(pipeline, X[["age"]], Y)
    [(engine, _)] = assign(job.context, job.candidates)
    assert (engine.name, served_share(engine, job, PLAIN)) == ("linear", 1)


def test_a_pipeline_that_fails_in_a_fast_engine_fails_alone():
    features = np.random.default_rng(0).normal(size=(480, 90))
    pipeline, grid = make_pipeline(StandardScaler(), NuSVC()), {"nusvc__nu": [0.1, 0.9]}
    job = job_for(pipeline, features, features[:, 0] > 1, grid=grid)
    [(engine, _)] = assign(job.context, job.candidates)
    [fine], [failure] = answers_of(engine, job, [0]).values()
    assert (engine.name, type(fine) is Failure) == ("kernel", False)
    assert failure.message == "ValueError: specified nu is infeasible"


def test_steps_are_not_shared_between_a_model_that_reads_names_and_one_that_does_not():
    head = {"transformer": "StandardScaler", "columns": ["age"]}
    tails = [{"transformer": "Normalizer", "params": p} for p in ({"set_output": "pandas"}, {})]
    models = [
        {"estimator": "Ridge", "name": str(at), "preprocess": [head, tail]}
        for at, tail in enumerate(tails)
    ]
    job = job_of(data_of(X[NUMBERS], Y, "regression"), FOLDS, *models)
    context, _ = sharing_steps(job.context, job.candidates)
    for each in job.candidates:
        preprocessor = QuickLearner(each.spec, context.data, 0).preprocessor
        got, want = (prepare_fold(some, preprocessor, 0) for some in (context, job.context))
        assert_same_bits(got.train.features, want.train.features)

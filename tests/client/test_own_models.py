"""An estimator that is fitted here gets what the same one gets in the service."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, SGDRegressor
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from tenfold_client import AnalysisFailed, CannotSend, InvalidRequest, JobCancelled, JobFailed


def own(cls):
    """The same estimator, as a class that no service has."""
    return type(f"Own{cls.__name__}", (cls,), {"__module__": __name__})


OwnRidge, OwnLogistic = own(Ridge), own(LogisticRegression)


class Spy(RegressorMixin, BaseEstimator):
    seen = []

    def __init__(self, act=None):
        self.act = act

    def fit(self, X, y):
        self.seen.append(X)
        self.fitted_ = True
        return self.act(X) if self.act else self

    def predict(self, X):
        return 2 * X["a"] - X["b"]


@pytest.fixture
def table():
    """With an index that is no position, and rows that lack a target."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 2)), rng.integers(0, 30, 60), ["a", "b"])
    frame["y"] = 2 * frame["a"] - frame["b"] + rng.normal(size=60)
    frame.iloc[[3, 17], 2] = np.nan
    Spy.seen.clear()
    return frame


def labelled(table, labels):
    codes = pd.qcut(table["y"].to_numpy(), len(labels), labels=False)
    return table.assign(y=[None if np.isnan(at) else labels[int(at)] for at in codes])


def both(client, table, cls, params=None, model=None, **options):
    """The same job, with the model fitted here and in the service."""
    jobs = []
    for kind in (own(cls), cls):
        spec = {"estimator": kind(**params or {}), "name": "m", "preprocess": "none"}
        rival = "DummyClassifier" if is_classifier(cls()) else "DummyRegressor"
        jobs.append(client.evaluate(table, "y", models=[spec | (model or {}), rival], **options))
    assert [job.document["results"][0]["engine"] == "external" for job in jobs] == [True, False]
    return jobs


def assert_alike(ours, theirs):
    for key in ("final_test", "other_final_tests", "selected", "comparisons", "gate"):
        flat = [dict(leaves(job.document[key])) for job in (ours, theirs)]
        assert flat[0] == pytest.approx(flat[1], abs=1e-8), key
    pd.testing.assert_frame_equal(ours.results(), theirs.results(), rtol=1e-8)
    folds = [job.folds().drop(columns="fit_seconds") for job in (ours, theirs)]
    pd.testing.assert_frame_equal(*folds, rtol=1e-8)


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(each, (*path, key))


@pytest.mark.parametrize(
    "options",
    [
        {"cv": {"method": "kfold", "seed": 7, "final_test_size": 0.2}, "train_scores": True},
        {"cv": {"method": "bootstrap", "n_splits": 3}, "train_scores": True, "weight": "w"},
        {
            "cv": {"method": "shuffle_split", "n_splits": 3},
            "weight": "w",
            "normalize_weights": True,
        },
        {"cv": {"n_splits": 3, "final_test_size": 0.2}, "time": "t"},
        {"cv": "leave_one_out", "group": "g"},
    ],
)
def test_a_model_that_depends_on_seed_and_row_order_scores_as_in_the_service(
    client, table, options
):
    rng = np.random.default_rng(1)
    roles = {"w": rng.uniform(1, 3, 60), "t": rng.permutation(60), "g": np.arange(60) % 4}
    table = table.assign(**{name: roles[name] for name in roles if name in options.values()})
    gate = [{"metric": "r2", "min": 0}]
    assert_alike(*both(client, table, SGDRegressor, {"tol": 0.1}, gate=gate, **options))


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [([True, False], object), ([2, 10], "category"), (["yes ", "no"], str), ([3, 1, 2], float)],
)
def test_labels_of_any_kind_keep_their_meaning(client, table, labels, dtype):
    table = labelled(table, labels).astype({"y": dtype})
    metrics = ["log_loss", "accuracy", *(["roc_auc", "f1"] if len(labels) == 2 else [])]
    jobs = both(client, table, LogisticRegression, {"tol": 1e-10}, metrics=metrics, cv=3)
    assert_alike(*jobs)


def test_a_model_with_only_decision_scores_gets_metrics_that_suit_it(client, table):
    assert_alike(*both(client, labelled(table, [2, 10]).astype({"y": "category"}), SVC, cv=3))
    with pytest.raises(InvalidRequest, match="log_loss"):
        client.evaluate(labelled(table, ["n", "y"]), "y", models=own(SVC)(), metrics="log_loss")


def test_a_stack_a_target_of_intervals_and_a_saved_index(client, table):
    table = table.assign(y=pd.qcut(table["y"], 3), __index_level_0__=1).iloc[:, ::-1]
    stack = StackingClassifier([("l", LogisticRegression())], cv=2)
    model = make_pipeline(FunctionTransformer(lambda X: X[["a", "b"]]), stack)
    assert client.evaluate(table, "y", models=model, cv=2, metrics="log_loss").score() < np.log(3)


def test_a_fold_may_lack_a_class(client, table):
    table = labelled(table, ["b", "c"]).assign(fold=np.arange(60) % 3)
    table.iloc[[0, 6], 2] = "a"
    options = {"cv": {"method": "predefined", "column": "fold"}, "metrics": "log_loss"}
    jobs = both(client, table, LogisticRegression, **options)
    ours, theirs = (job.predictions("m").filter(regex="proba|predicted|row") for job in jobs)
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-8)
    assert (ours["proba_a"][ours["row"] % 3 == 0] == 0).all()


def test_a_grid_a_threshold_and_columns_of_its_own(client, table):
    model = {"grid": {"C": [0.01, 1], "threshold": [0.3]}, "features": ["a"]}
    options = {"cv": 3, "positive_label": "no", "metrics": ["f1"]}
    table = labelled(table, ["no", "yes"])
    assert_alike(*both(client, table, LogisticRegression, model=model, **options))


def test_leave_one_out_lists_no_training_rows(client, table, monkeypatch):
    sizes, read = [], pd.read_parquet
    monkeypatch.setattr(pd, "read_parquet", lambda f: sizes.append(len(t := read(f))) or t)
    job = client.evaluate(table, "y", models=Spy(), cv="leave_one_out", metrics="mse")
    assert max(sizes) == 58
    assert {len(each) for each in Spy.seen} == {57}
    assert job.score() == pytest.approx(((Spy().predict(table) - table["y"]) ** 2).mean())


def test_variants_are_named_by_what_differs(client, table):
    models = [OwnRidge(alpha=1), OwnRidge(alpha=10), OwnRidge(alpha=10), Spy(), Spy()]
    job = client.evaluate(table, "y", models=models, cv=2)
    assert [each["model"] for each in job.document["results"]] == [
        *("OwnRidge(alpha=1)", "OwnRidge(alpha=10)", "OwnRidge_3", "Spy", "Spy_2")
    ]


def test_it_sees_only_the_features_and_as_the_caller_has_them(client, table):
    table = table.assign(id=range(60), g=np.arange(60) % 5, leak=table["y"])
    table[7] = pd.Categorical([1, 2] * 30)
    models = [Spy(), make_pipeline(Spy()), {"estimator": Spy(), "exclude": ["7"]}]
    job = client.evaluate(table, "y", models=models, group="g", exclude="leak", cv=2)
    names = [each["model"] for each in job.document["results"]]
    assert names == ["Spy", "Pipeline", "Spy(exclude=7)"]
    assert [list(each) for each in Spy.seen[::2]] == [
        ["a", "b", 7],
        ["a", "b", "id", 7],
        ["a", "b"],
    ]
    assert Spy.seen[0].dtypes[7] == table.dtypes[7]
    assert set(Spy.seen[0].index) <= set(table.index)


def test_weights_and_groups_reach_a_search(client, table):
    table = table.dropna().assign(g=np.arange(58) % 6, w=np.arange(58) + 1.0)
    steps = make_pipeline(FunctionTransformer(lambda X: X**3), StandardScaler(), Ridge())
    search = GridSearchCV(steps, {"ridge__alpha": [1, 100]}, cv=GroupKFold(2))
    job = client.evaluate(table, "y", models=search, group="g", weight="w", cv=2)
    train, test = (table.iloc[s["row"]] for _, s in list(job.splits(0).groupby("role"))[::-1])
    search.fit(train[["a", "b"]], train["y"], groups=train["g"], ridge__sample_weight=train["w"])
    held = job.predictions().query("fold == 0")["predicted"]
    np.testing.assert_allclose(held, search.predict(test[["a", "b"]]))


def test_only_the_best_model_meets_the_final_test_and_only_after_it_is_chosen(client, table):
    table = table.reset_index(drop=True)
    cv = {"n_splits": 2, "final_test_size": 0.25}
    job = client.evaluate(table, "y", models=[Spy(), OwnRidge(1e6)], cv=cv, metrics="mse")
    validated = set(job.splits(0)["row"])
    assert [len(each) for each in Spy.seen[2:]] == [len(validated)]
    assert all(set(each.index) <= validated for each in Spy.seen)
    rest = table.drop(index=list(validated)).dropna()
    mse = ((Spy().predict(rest) - rest["y"]) ** 2).mean()
    assert job.document["final_test"]["scores"]["mse"]["value"] == pytest.approx(mse)


def test_a_gate_compares_it_with_its_previous_run_and_nothing_is_reused(client, table):
    gate = [{"metric": "mse", "not_worse_than": "previous"}]
    options = {"gate": gate, "labels": {"own": "gated"}, "metrics": "mse", "check": False}
    first = client.evaluate(table, "y", models=OwnRidge(), **options)
    [check] = client.evaluate(table, "y", models=OwnRidge(1e6), **options).document["gate"][
        "checks"
    ]
    assert (check["passed"], check["reference"]["job_id"]) == (False, first.id)
    assert check["reference"]["paired"]


def test_an_analysis_does_not_turn_to_the_runner_up(client, table):
    job = client.evaluate(table, "y", models=[Spy(), "DummyRegressor"], analyses="importance", cv=2)
    with pytest.raises(AnalysisFailed, match="'Spy' runs elsewhere"):
        job.importance()


def test_an_estimator_that_raises_fails_alone_and_says_why(client, table):
    with pytest.raises(JobFailed, match="Spy: Fold 0 failed: KeyError: 'nope'") as raised:
        client.evaluate(table, "y", models=[Spy(lambda X: X["nope"]), OwnRidge(), "Ridge"], cv=2)
    assert isinstance(raised.value.__cause__, KeyError)
    assert [bool(r["scores"]) for r in raised.value.job.document["results"]] == [False, True, True]


def test_a_final_fit_that_raises_leaves_the_other_scores(client, table):
    model = Spy(lambda X: len(X) < 40 or 1 / 0)
    job = client.evaluate(table, "y", models=model, cv={"n_splits": 2, "final_test_size": 0.2})
    assert "ZeroDivisionError" in job.document["final_test"]["scores"]["r2"]["reason"]


def interrupt(_):
    if len(Spy.seen) == 1:
        raise KeyboardInterrupt


def test_an_interrupted_caller_ends_its_job_and_says_why(client, table):
    with pytest.raises(KeyboardInterrupt):
        client.evaluate(table, "y", models=Spy(interrupt), labels={"own": "interrupted"})
    [job] = client.jobs(labels={"own": "interrupted"})
    with pytest.raises(JobCancelled, match="caller stopped on KeyboardInterrupt"):
        job.check()


def test_an_idempotency_key_resumes_the_job_but_not_for_another_estimator(client, table):
    options = {"idempotency_key": "own-resumed", "labels": {"own": "resumed"}, "cv": 2}
    with pytest.raises(KeyboardInterrupt):
        client.evaluate(table, "y", models=Spy(interrupt), **options)
    [job] = client.jobs(labels={"own": "resumed"})
    for _ in range(2):
        assert client.evaluate(table, "y", models=Spy(interrupt), **options).id == job.id
        assert len(Spy.seen) == 3
    with pytest.raises(InvalidRequest, match="another request"):
        client.evaluate(table, "y", models=Spy(lambda X: None), **options)


def test_progress_counts_the_folds_fitted_here(client, table):
    done = []
    client.evaluate(
        table, "y", models=Spy(), cv=3, progress=lambda job: done.append(job["progress"]["done"])
    )
    assert {1, 2, 3} <= set(done)


def test_the_group_that_auto_chooses_is_kept_whole_and_unseen(client):
    rng = np.random.default_rng(0)
    patient = rng.permutation(np.repeat(np.arange(40), 6))
    frame = pd.DataFrame(rng.normal(size=(40, 3))[patient], columns=["a", "b", "y"])
    frame = (frame + rng.normal(size=(240, 3)) / 100).assign(patient=[f"p{n}" for n in patient])
    Spy.seen.clear()
    job = client.evaluate(frame, "y", models=Spy())
    assert job.document["request"]["dataset"]["group"] == "patient"
    for seen in Spy.seen:
        assert list(seen) == ["a", "b"]
        assert set(frame["patient"][seen.index].value_counts()) == {6}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"models": {"estimator": Spy(), "tune": {"grid": {"act": [None]}}}}, "GridSearchCV"),
        ({"models": {"estimator": Spy(), "preprocess": "auto"}}, "make a Pipeline"),
        ({"models": {"estimator": Spy(), "grid": {"no": [1]}}}, "Invalid parameter 'no'"),
        ({"models": {"estimator": Spy(), "threshold": 0.5}}, "with probabilities"),
        ({"models": {"estimator": OwnLogistic(), "threshold": "tune"}}, "TunedThreshold"),
        ({"models": {"estimator": Spy(), "features": ["c"]}}, "'c'"),
        ({"models": make_pipeline(own(KNeighborsRegressor)()), "weight": "b"}, "no sample_weight"),
        ({"models": [Spy(), OwnLogistic()]}, "share one task"),
        ({"models": Spy(), "analyses": "final_model"}, "runs elsewhere"),
    ],
)
def test_what_cannot_apply_is_refused_before_any_fit(client, table, options, said):
    with pytest.raises(InvalidRequest, match=said):
        client.evaluate(table, "y", **options)
    assert not Spy.seen


def test_it_needs_the_data_here_and_a_caller_that_waits(client, table):
    for elsewhere in ("table.csv", "s3://bucket/table.csv", {"id": "upload"}):
        with pytest.raises(CannotSend, match="read the data into a DataFrame"):
            client.evaluate(elsewhere, "y", models=Spy())
    with pytest.raises(CannotSend, match="`evaluate` fits such a model"):
        client.submit(table, "y", models=Spy())


def test_a_library_estimator_that_loses_auto_preprocessing_says_so(client, table):
    with pytest.warns(UserWarning, match="without the `auto` preprocessing"):
        client.evaluate(table, "y", models=KNeighborsRegressor(weights=lambda d: 1 + 0 * d), cv=2)


def test_probabilities_in_a_frame_go_by_their_columns(client, table):
    class Named(LogisticRegression):
        def predict_proba(self, X):
            return pd.DataFrame(super().predict_proba(X), columns=self.classes_).iloc[:, ::-1]

    models = [Named(), OwnLogistic()]
    job = client.evaluate(labelled(table, "ab"), "y", models=models, metrics="neg_log_loss", cv=2)
    assert job.score(model="Named") == job.score(model="OwnLogisticRegression")


def test_predictions_whose_index_shows_another_order_are_refused(client, table):
    class Sorts(Spy):
        def predict(self, X):
            return super().predict(X.sort_values("a"))

    with pytest.raises(JobFailed, match="another order"):
        client.evaluate(table, "y", models=[Sorts()], cv=2)


def test_groups_reach_a_search_in_a_pipeline_and_a_frozen_step_is_left_alone(client, table):
    inner = SGDRegressor(tol=1).fit(table[["a", "b"]], table["a"])
    search = GridSearchCV(OwnRidge(), {"alpha": [1]}, cv=GroupKFold(2))
    models = [make_pipeline(StandardScaler(), search), make_pipeline(FrozenEstimator(inner))]
    job = client.evaluate(table.assign(g=np.arange(60) % 6), "y", group="g", models=models, cv=2)
    assert job.score("r2") > 0.5
    assert inner.random_state is None

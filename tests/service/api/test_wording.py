"""Requests as people first write them: in shorthand, or in another tool's words."""

import pytest
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from typer.testing import CliRunner

from tenfold.datasets.sources.examples import TARGETS
from tenfold.spec.cv import METHODS
from tenfold.spec.other_words import THEIRS_BY_OURS
from tenfold.spec.request import JobRequest
from tenfold_service.api.problems import FIELDS_BY_PART
from tenfold_service.cli import app

IRIS = {"dataset": {"uri": "example://iris", "target": "species"}}


def test_shorthand_and_wait_give_a_score_in_one_call(embedded):
    request = IRIS | {"models": ["GaussianNB"], "cv": 10, "metrics": ["accuracy"]}
    answer = embedded.http.post("/v1/jobs?wait=60", json=request)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    expected = cross_val_score(GaussianNB(), *datasets.load_iris(return_X_y=True), cv=folds)
    assert (answer.status_code, answer.json()["status"]) == (202, "succeeded")
    assert answer.json()["results"][0]["scores"]["accuracy"]["value"] == pytest.approx(
        expected.mean()
    )
    assert embedded.http.post("/v1/jobs?wiat=60", json=request).status_code == 422


@pytest.mark.parametrize("roles", [{}, {"time": "day"}])
@pytest.mark.parametrize(
    ("short", "full"), [(3, {"n_splits": 3}), ("holdout", {"method": "holdout"})]
)
def test_shorthand_is_the_same_request(short, full, roles):
    def request(cv, model):
        tuned = {"estimator": "Lasso", "tune": {"grid": {"alpha": [1]}, "cv": cv}}
        return JobRequest(dataset=IRIS["dataset"] | roles, cv=cv, models=[model, tuned])

    assert request(short, "Ridge") == request(full, {"estimator": "Ridge"})


@pytest.mark.parametrize(
    ("fields", "said", "unsaid"),
    [
        ({"cv": {"k": 5}}, "'cv.n_splits'", None),
        ({"cv": {"n_split": 5}}, "'cv.n_splits'", None),
        ({"random_state": 1}, "'cv.seed'", None),
        ({"target": "y"}, "'dataset.target'", None),
        ({"scoring": "f1"}, "'metrics'", None),
        ({"cv": {"method": "holdout", "train_size": 0.8}}, "test_size, to the rest", "Did you"),
        ({"cv": {"method": "leave_one_out", "n_splits": 5}}, "no effect with leave_one", "Did you"),
        ({"cv": "loo"}, "'leave_one_out'", None),
        ({"cv": {"method": "StratifiedKFold"}}, "mean 'stratified_kfold'?", None),
        ({"cv": 1}, "/cv: Input should be greater than or equal to 2", None),
        ({"cv": True}, "/cv", None),
        ({"metrics": ["pr_auc"]}, "'average_precision'", "roc_auc"),
        ({"metrics": ["AUC"]}, "mean 'roc_auc'?", None),
        ({"metrics": ["acuracy"]}, "mean 'accuracy'?", None),
        ({"metrics": ["f2"]}, "'fbeta'", "r2"),
        ({"metrics": ["smape"]}, "Choose from", "Did you"),
        ({"metrics": ["rmspe"]}, "Choose from", "Did you"),
        ({"metrics": ["top_5_accuracy"]}, "Choose from", "Did you"),
        ({"metrics": ["mean_absolute_error"]}, "mean 'mae'?", None),
        ({"models": ["knn"]}, "'KNeighborsClassifier'", None),
        ({"models": [{"estimator": "SVC", "param_grid": {}}]}, "'models[].grid'", None),
        ({"models": [{"estimator": "KNeighborsClassifier", "params": {"k": 3}}]}, "n_neigh", None),
        ({"cv": "GroupKFold"}, "dataset.group", "Did you"),
        ({"cv": {"method": "time_series", "train_size": 50}}, "max_train_size", "the rest"),
        ({"cv": {"method": "leave_p_out", "k": 2}}, "'cv.p'", "n_splits"),
        ({"cv": {"method": "kfold", "strata": "g"}}, "Remove it", "Did you"),
        ({"label": "nightly"}, "'labels'", "target"),
        ({"metrics": ["median_absolute_percentage_error"]}, "Choose from", "Did you"),
        ({"metrics": ["precision_at_k"]}, "Choose from", "Did you"),
        ({"metrics": ["precisoin"]}, "mean 'precision'?", None),
        ({"analyses": {"permutation_importance": {}}}, "mean 'importance'?", None),
        ({"models": ["Laso"]}, "mean 'Lasso'?", None),
        ({"models": ["GridSearchCV"]}, "tune", "RidgeCV"),
        ({"models": ["RandomForest"]}, "'RandomForestClassifier'", "Choose"),
        ({"models": [{"model": "SVC"}]}, "'models[].estimator'", None),
        ({"models": [{"estimator": "SVC", "tune": {"n_iter": 5}}]}, "max_candidates", None),
        (
            {"models": [{"estimator": "DecisionTreeClassifier", "params": {"min_depth": 3}}]},
            "Choose from",
            "Did you",
        ),
    ],
)
def test_a_refusal_points_to_our_word(embedded, fields, said, unsaid):
    detail = embedded.refusal(IRIS | fields)["detail"]
    assert said in detail
    assert unsaid is None or unsaid not in detail


def test_every_word_that_is_pointed_to_exists(embedded):
    offer = embedded.http.get("/v1/catalog").json()
    classes = [*offer["estimators"], *offer["transformers"]]
    ours = {each["name"] for each in (*classes, *offer["metrics"])} | {*offer["analyses"]}
    ours = ours.union(METHODS, *FIELDS_BY_PART.values(), *(each["params"] for each in classes))
    assert not THEIRS_BY_OURS.keys() - ours


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("--drop", "--exclude"),
        ("--k", "--folds"),
        ("--random-state", "--seed"),
        ("--gap", "--cv-option gap=VALUE"),
        ("--tagret", "--target"),
        ("--n-jobs", None),
    ],
)
def test_the_command_offers_only_an_option_that_means_the_same(typed, offered):
    said = CliRunner().invoke(app, ["run", "table.csv", typed, "1"]).output.strip()
    assert said.endswith(f"{typed} (Possible options: {offered})" if offered else typed)


@pytest.mark.parametrize("name", ["breast_cancer", "diabetes", "iris", "wine"])
def test_each_example_is_scikit_learns_table(embedded, name):
    X, _ = getattr(datasets, f"load_{name}")(return_X_y=True)
    kind = "Regressor" if name == "diabetes" else "Classifier"
    dataset = {"uri": f"example://{name}", "target": TARGETS[name]}
    job = embedded.run({"dataset": dataset, "models": [f"Dummy{kind}"]})
    assert (job["dataset"]["rows"], len(job["preprocessing"])) == X.shape

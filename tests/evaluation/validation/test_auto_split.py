"""The default method, through HTTP: what it must split otherwise, and what it must leave."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold

from harness.tables import rdataset

TREE = [{"estimator": "DecisionTreeRegressor"}]
RIDGE = [{"estimator": "Ridge"}]
NEAREST = [{"estimator": "KNeighborsClassifier", "params": {"n_neighbors": 1}}]
FOREST = [{"estimator": "ExtraTreesClassifier", "params": {"n_estimators": 10}}]
PLAIN = {
    **{"method": "stratified_kfold", "n_splits": 5, "shuffle": True},
    **{"repeats": 1, "test_folds": 1, "seed": 0},
}
ABOUT_SPLITS = {"split_chosen", "possible_groups", "possible_time_order", "duplicate_rows"}


def said(job):
    return {each["code"]: each for each in job["findings"] if each["code"] in ABOUT_SPLITS}


def value(job, metric):
    return job["results"][0]["scores"][metric]["value"]


def roles(job):
    return {k: v for k, v in job["request"]["dataset"].items() if k in ("group", "time")}


def fold_of_rows(service, job):
    return service.table(job, "predictions").set_index("row")["fold"].sort_index()


def assert_repeats(service, job):
    again = service.run(job["request"] | {"cache": False})
    assert again["request"] == job["request"] | {"cache": False}
    assert [r["scores"] for r in again["results"]] == [r["scores"] for r in job["results"]]
    assert again["final_test"] == job["final_test"]


def copied_noise(rows=150, copies=3):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 4))).add_prefix("x")
    return frame.assign(y=rng.integers(2, size=rows)).iloc[np.tile(np.arange(rows), copies)]


def patients(count=40, visits=8):
    rng = np.random.default_rng(0)
    patient = np.arange(count).repeat(visits)
    traits = rng.normal(size=(count, 3))[patient] + rng.normal(0, 0.05, (len(patient), 3))
    return pd.DataFrame(traits, columns=["a", "b", "y"]).assign(patient=patient)


def drifting(days=300):
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(days, 3)).cumsum(axis=0)
    dates = pd.date_range("2020-01-01", periods=days)
    return pd.DataFrame(walks, columns=["a", "b", "y"]).assign(date=dates)


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_an_oversampled_class_is_not_scored_on_its_copies(embedded, jitter):
    loans = rdataset("modeldata", "lending_club")
    frame = pd.concat([loans, *[loans[loans.Class == "bad"]] * 5])
    frame["annual_inc"] *= 1 + jitter * np.random.default_rng(0).normal(size=len(frame))
    boosted = [{"estimator": "HistGradientBoostingClassifier", "params": {"max_iter": 15}}]
    job = embedded.evaluate(frame, "Class", models=boosted)
    assert 0.66 < value(job, "roc_auc") < 0.76
    assert job["request"]["cv"]["keep_copies_together"]
    assert job["request"]["cv"].get("copies_differ_in") == (["annual_inc"] if jitter else None)
    assert set(said(job)) == {"split_chosen"}
    assert (fold_of_rows(embedded, job).groupby(frame.index).nunique() == 1).all()
    named = embedded.evaluate(frame, "Class", models=[{"estimator": "DummyClassifier"}], cv=PLAIN)
    assert set(said(named)) == {"duplicate_rows"}


def test_copies_stay_together_in_the_final_test_and_in_tuning(embedded):
    frame = copied_noise()
    frame = frame.assign(id=np.arange(len(frame)))
    tuned = [{"estimator": "KNeighborsClassifier", "tune": {"grid": {"n_neighbors": [1, 60]}}}]
    cv = {"final_test_size": 120}
    job = embedded.evaluate(frame, models=NEAREST, metrics=["accuracy"], cv=cv)
    assert value(job, "accuracy") < 0.65
    assert job["final_test"]["rows"] == 120
    assert job["final_test"]["scores"]["accuracy"]["value"] < 0.7
    assert_repeats(embedded, job)
    # Inner folds that parted the copies would choose one neighbour every time.
    frame["y"] = frame.y * (frame.x0 > 0) | (frame.x0 > 1)
    job = embedded.evaluate(frame, models=tuned, metrics=["roc_auc"])
    assert {fold["chosen_params"]["n_neighbors"] for fold in embedded.folds(job)} == {60}


def test_groups_that_share_copies_are_merged(embedded):
    frame = copied_noise(copies=2).assign(ward=np.arange(300) // 5)
    job = embedded.evaluate(frame, roles={"group": "ward"}, models=NEAREST)
    folds = fold_of_rows(embedded, job)
    for together in (frame.index, frame.ward.to_numpy()):
        assert (folds.groupby(together).nunique() == 1).all()
    assert_repeats(embedded, job)


def test_copies_do_not_narrow_an_interval(embedded):
    def width(copies):
        job = embedded.evaluate(copied_noise(copies=copies), models=NEAREST, metrics=["accuracy"])
        interval = job["results"][0]["scores"]["accuracy"]["interval"]
        return interval["high"] - interval["low"]

    assert width(9) > 0.8 * width(1)


def test_a_named_method_gives_scikit_learns_folds(embedded):
    frame = copied_noise()
    job = embedded.evaluate(frame, models=NEAREST, cv={"method": "stratified_kfold"})
    folds = fold_of_rows(embedded, job)
    splits = StratifiedKFold(5, shuffle=True, random_state=0).split(frame, frame.y)
    assert all((folds[test] == fold).all() for fold, (_, test) in enumerate(splits))
    assert set(said(job)) == {"duplicate_rows"}
    for table, code in ((patients(), "possible_groups"), (drifting(), "possible_time_order")):
        job = embedded.evaluate(table, models=TREE, cv={"method": "kfold"})
        assert (roles(job), set(said(job))) == ({}, {code})


def titanic():
    counts = rdataset("datasets", "Titanic")
    return counts.loc[counts.index.repeat(counts.Freq)].drop(columns="Freq"), "Survived"


def survey():
    rng = np.random.default_rng(0)
    answers = (rng.normal(size=(1500, 1)) + rng.normal(0, 0.5, (1500, 7))).round().clip(-2, 2)
    return pd.DataFrame(answers, columns=[*"abcdef", "y"]), "y"


def call_lengths():
    rng = np.random.default_rng(0)
    seconds = rng.gamma(1.6, 160, 2000).round()
    bought = rng.random(2000) < 1 / (1 + np.exp((620 - seconds) / 130))
    return pd.DataFrame({"seconds": seconds, "b": rng.normal(size=2000), "y": bought}), "y"


def dates_that_do_not_matter():
    frame = drifting().assign(a=np.random.default_rng(1).normal(size=300))
    return frame.assign(y=frame.a + np.random.default_rng(2).normal(size=300)).drop(
        columns="b"
    ), "y"


LEFT_ALONE = {
    "titanic": titanic,
    "survey": survey,
    "seconds": call_lengths,
    "dates": dates_that_do_not_matter,
    "mtcars": lambda: (rdataset("datasets", "mtcars"), "mpg"),
    "ames": lambda: (rdataset("modeldata", "ames"), "Sale_Price"),
}


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_coarse_rows_and_measurements_keep_plain_folds(embedded, name):
    frame, target = LEFT_ALONE[name]()
    dummy = "DummyClassifier" if frame[target].nunique() == 2 else "DummyRegressor"
    job = embedded.evaluate(frame, target, models=[{"estimator": dummy}])
    assert (job["request"]["cv"], roles(job)) == (PLAIN, {})
    assert set(said(job)) <= ({"duplicate_rows"} if name == "survey" else set())


def test_an_ordinary_category_is_no_group(embedded):
    rng = np.random.default_rng(0)
    kind, x = rng.integers(15, size=900), rng.normal(size=900)
    frame = pd.DataFrame({"country": [f"c{k}" for k in kind], "x": x, "y": kind + x})
    assert roles(embedded.evaluate(frame, models=RIDGE)) == {}


def test_countries_are_scored_as_new_ones(embedded):
    forest = [{"estimator": "ExtraTreesRegressor", "params": {"n_estimators": 10}}]
    job = embedded.evaluate(rdataset("gapminder", "gapminder"), "lifeExp", models=forest)
    assert roles(job) == {"group": "country"}
    assert value(job, "rmse") > 5.5
    finding = said(job)["split_chosen"]
    assert finding["columns"] == ["country"]
    assert "under random folds" in finding["message"]
    assert_repeats(embedded, job)


@pytest.mark.parametrize("as_number", [False, True])
def test_prices_are_split_by_time(embedded, as_number):
    frame = rdataset("gt", "sp500").sort_values("date")
    frame = frame.assign(y=frame.close.shift(-60) > frame.close)[:-60]
    dates = pd.to_datetime(frame.pop("date"))
    frame["d"] = dates.dt.strftime("%Y%m%d").astype(int) if as_number else dates
    job = embedded.evaluate(frame, models=FOREST)
    assert (job["request"]["cv"]["method"], roles(job)) == ("time_series", {"time": "d"})
    assert value(job, "roc_auc") < 0.65
    assert min(fold["n_train"] for fold in embedded.folds(job)) >= len(frame) / 2


@pytest.mark.parametrize(
    ("table", "target", "time"),
    [(("fpp3", "aus_accommodation"), "Takings", "Date"), (("Ecdat", "Cigar"), "sales", "year")],
)
def test_quarters_and_short_years_are_time(embedded, table, target, time):
    dataset = {"id": embedded.upload(rdataset(*table), "csv"), "target": target}
    job = embedded.run({"dataset": dataset, "models": RIDGE})
    assert roles(job) == {"time": time}
    assert time in job["request"]["dataset"]["features"]
    assert set(said(job)) == {"split_chosen"}
    assert_repeats(embedded, job)


@pytest.mark.parametrize("table", [patients(8, 20), drifting(), copied_noise(20)])
@pytest.mark.parametrize(
    "cv",
    [
        {"n_splits": 30, "test_folds": 9},
        {"repeats": 2, "seed": 3},
        {"shuffle": False},
        {"final_test_size": 20, "seed": 3},
    ],
)
def test_options_go_with_any_choice(embedded, table, cv):
    tuned = [{"estimator": "Ridge", "tune": {"grid": {"alpha": [1, 9]}}}]
    job = embedded.evaluate(table, models=tuned, cv=cv)
    assert "split_chosen" in said(job)
    assert job["results"][0]["error"] is None
    assert_repeats(embedded, job)


def test_a_column_that_a_model_needs_stays_a_feature(embedded):
    steps = [{"transformer": "OneHotEncoder", "columns": ["patient"]}]
    steps[0]["params"] = {"handle_unknown": "ignore"}
    job = embedded.evaluate(patients(), models=[{"estimator": "Ridge", "preprocess": steps}])
    assert (roles(job), job["results"][0]["error"]) == ({"group": "patient"}, None)
    alone = embedded.evaluate(patients()[["patient", "y"]], models=TREE)
    assert alone["request"]["dataset"]["features"] == ["patient"]
    excluded = embedded.evaluate(patients(), roles={"exclude": ["patient"]}, models=TREE)
    assert roles(excluded) == {"group": "patient"}


@pytest.mark.parametrize("rows_a_day", [[10] * 60, [1] * 50 + [30] * 10, [40] * 3])
def test_the_default_for_a_given_time_trains_on_half(embedded, rows_a_day):
    days = np.arange(len(rows_a_day)).repeat(rows_a_day)
    frame = drifting(len(days)).assign(date=days)
    job = embedded.evaluate(frame, roles={"time": "date"}, models=RIDGE)
    assert min(fold["n_train"] for fold in embedded.folds(job)) >= len(frame) / 2
    assert value(job, "rmse") > 0


def test_options_without_effect_are_refused(embedded):
    for given, cv in (({}, {"gap": 1}), ({"time": "date"}, {"repeats": 2})):
        refusal = embedded.refusal(embedded.request(drifting(), roles=given, cv=cv))
        assert refusal["code"] == "option_has_no_effect"


def test_an_external_model_gets_the_chosen_folds(embedded):
    frame = patients()
    job_id = embedded.submit(embedded.request(frame, models=[{"name": "m", "external": True}]))
    while not (job := embedded.job(job_id, wait=0.1))["progress"]["total"]:
        assert job["error"] is None
    splits = embedded.table(job, "splits")
    embedded.http.delete(f"/v1/jobs/{job_id}")
    sides = splits.groupby(["fold", frame.patient.to_numpy()[splits.row]])["role"].nunique()
    assert (sides == 1).all()


@pytest.mark.parametrize(
    ("frame", "role", "name"), [(patients(), "group", "patient"), (drifting(), "time", "date")]
)
def test_empty_cells_in_the_chosen_column_leave_their_rows_out(embedded, frame, role, name):
    filled = np.arange(len(frame)) % 25 > 0
    job = embedded.evaluate(frame.assign(**{name: frame[name].where(filled)}), "y", models=TREE)
    assert roles(job) == {role: name}
    without = embedded.evaluate(frame[filled], "y", models=TREE)
    assert value(job, "rmse") == value(without, "rmse")
    assert [f["columns"] for f in job["findings"] if f["code"] == "rows_dropped"] == [[name]]
    assert_repeats(embedded, job)


def test_a_date_that_one_class_lacks_is_not_split_by(embedded):
    frame = drifting()
    high = frame["y"] > frame["y"].quantile(0.8)
    frame = frame.assign(y=high, date=frame["date"].mask(high))
    assert roles(embedded.evaluate(frame, "y", models=NEAREST)) == {}


@pytest.mark.parametrize("unit", [1, 1000])
def test_unix_times_are_times_under_any_name(embedded, unit):
    frame = drifting().drop(columns="date")
    frame["ts"] = (1_600_000_000 + 3600 * np.arange(len(frame))) * unit
    assert roles(embedded.evaluate(frame, "y", models=TREE)) == {"time": "ts"}


def test_a_factor_of_a_balanced_design_is_no_entity(embedded):
    frame = rdataset("lattice", "USRegionalMortality").drop(columns="SE")
    assert roles(embedded.evaluate(frame, "Rate", models=RIDGE)) == {}


def test_a_repeated_class_in_a_coarse_table_scores_as_the_table_did(embedded):
    frame = rdataset("carData", "Cowles")
    repeated = pd.concat([frame, *[frame[frame["volunteer"] == "yes"]] * 3]).sample(
        frac=1, random_state=0
    )
    before, after = (embedded.evaluate(x, "volunteer", models=FOREST) for x in (frame, repeated))
    assert (set(said(before)), set(said(after))) == (set(), {"split_chosen"})
    assert value(after, "roc_auc") == pytest.approx(value(before, "roc_auc"), abs=0.04)
    assert_repeats(embedded, after)


def test_true_copies_stay_whole_in_a_table_that_was_then_repeated(embedded):
    frame = copied_noise(copies=1).iloc[np.tile(np.r_[:150, :75], 2)]
    job = embedded.evaluate(frame, "y", models=NEAREST)
    assert (fold_of_rows(embedded, job).groupby(frame.index).nunique() == 1).all()

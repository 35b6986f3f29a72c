"""`auto` against the scikit-learn pipeline that defines it, and on awkward columns."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder

from harness.tables import data_of, rdataset
from tenfold.evaluation.engines.quick import preprocessing as quick
from tenfold.evaluation.preprocessing import auto
from tenfold.evaluation.preprocessing.pipeline import preprocessor
from tests.evaluation.support import assert_matches, nested, preprocessed, run, shuffled


def definition(frame):
    numbers = list(frame.select_dtypes("number"))
    filling = SimpleImputer(strategy="median", keep_empty_features=True, add_indicator=True)
    return make_column_transformer(
        (make_pipeline(filling, FunctionTransformer(np.asfortranarray), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), [name for name in frame if name not in numbers]),
        sparse_threshold=0,
    )


def encoded(frame, y, train, test, task="regression", **roles):
    """By the pipeline, after checking that the engines' quicker encoding gives the same."""
    data = data_of(frame, y, task, **roles)
    defined = preprocessed(preprocessor("auto", data, 0), data, train, test)
    quicker = preprocessed(quick.quick_preprocessor("auto", data, 0), data, train, test)
    for ours, theirs in zip(quicker, defined, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-10 if roles.get("text") else 0)
    return defined


def held_out_r2(frame, y, **roles):
    batch = run(
        [nested("Ridge")], data_of(frame, y, "regression", **roles), shuffled(len(y), 5)[:1]
    )
    return r2_score(y[batch[0].test.rows], batch[0].test.predicted)


@pytest.mark.parametrize(
    ("model", "reference"),
    [
        (nested("LogisticRegression"), LogisticRegression()),
        (
            nested("RandomForestClassifier", n_estimators=3),
            RandomForestClassifier(3, random_state=0),
        ),
    ],
)
def test_a_real_table_with_gaps_and_categories(model, reference):
    frame = rdataset("modeldata", "credit_data")
    y = frame.pop("Status")
    pipeline = make_pipeline(definition(frame), reference)
    assert_matches(model, pipeline, frame, y, data_of(frame, y, "classification"))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.integers(6, 40), st.sampled_from([0, 1e8]), st.floats(0, 0.7))
def test_it_is_its_definition_to_the_bit(seed, rows, offset, gaps):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "kind": random.choice(list("abcdefg"), rows, p=[0.7] + [0.05] * 6),
            "x": random.normal(size=rows) + offset,
            "nearly_constant": 0.1,
        }
    ).mask(random.random((rows, 3)) < gaps)
    frame.loc[:1] = [["a", offset, 0.1], ["b", offset + 1, 0.2]]
    train, test = np.split(random.permutation(rows), [rows // 2])
    reference = definition(frame)
    fitted, held = encoded(frame, np.zeros(rows), train, test)
    np.testing.assert_array_equal(fitted, reference.fit_transform(frame.iloc[train]))
    np.testing.assert_array_equal(held, reference.transform(frame.iloc[test]))


def awkward_table(rows=120):
    random = np.random.default_rng(1)
    words = [f"w{number}" for number in range(150)]
    return pd.DataFrame(
        {
            "gaps": np.r_[np.inf, -np.inf, np.nan, random.normal(size=rows - 3)],
            "flag": random.random(rows) < 0.5,
            "ticked": np.where(random.random(rows) < 0.5, 1.0, np.nan),
            "kind": random.choice(np.array(["a", "b", None]), rows),
            "code": [f"c{row % 60}" for row in range(rows)],
            "day": pd.Series(pd.date_range("1969-11-01", periods=rows)).mask(np.arange(rows) == 5),
            "note": [None, *(" ".join(random.choice(words, 9)) for _ in range(rows - 1))],
            "same": 3.0,
            "only": "x",
            "empty": np.nan,
            "infinite": np.inf,
        }
    )


def test_each_column_is_described():
    data = data_of(awkward_table(), np.arange(120), "regression", text=["note"])
    assert {each.column: each.treatment for each in auto.describe(data)} == {
        "gaps": "3 missing or infinite filled with the median, with a missing indicator, "
        "standardised",
        "flag": "as 0 and 1, standardised",
        "ticked": "one value or missing: reduced to whether it is missing, standardised",
        "kind": "one-hot encoded: 3 levels, one for missing",
        "code": "target encoded, cross-fitted: 60 levels",
        "day": "as elapsed time, cycle of the year, cycle of the week, "
        "1 missing or infinite filled with the median, with a missing indicator, standardised",
        "note": "words weighted by TF-IDF, reduced to at most 64 components",
        "same": "dropped: constant",
        "only": "dropped: constant",
        "empty": "dropped: empty",
        "infinite": "dropped: no finite value",
    }


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_nothing_is_learned_from_the_test_rows(task):
    frame, y = awkward_table(), np.arange(120) % 3
    train, test = np.arange(90), np.arange(90, 120)
    changed = frame.copy()
    changed.loc[100:, ["gaps", "kind", "code", "note"]] = [1e6, "new", "c0", "w1 unheard unheard"]
    before = encoded(frame, y, train, test, task, text=["note"])
    after = encoded(changed, np.r_[y[:90], y[90:][::-1]], train, test, task, text=["note"])
    np.testing.assert_array_equal(before[0], after[0])
    np.testing.assert_array_equal(before[1][:10], after[1][:10])
    assert np.isfinite(np.vstack(after)).all()


@pytest.mark.parametrize("train_rows", [1, 2, 3])
def test_the_smallest_folds_are_encoded(train_rows):
    rows = np.arange(120)
    fitted, held = encoded(awkward_table(), rows, rows[:train_rows], rows[-1:], text=["note"])
    assert np.isfinite(np.vstack([fitted, held])).all()


def test_a_large_table_is_encoded_in_pieces_to_the_same_numbers(monkeypatch):
    arguments = awkward_table(), np.arange(120), np.arange(90), np.arange(90, 120)
    expected = encoded(*arguments)
    monkeypatch.setattr(quick, "KEPT_CELLS", 0)
    monkeypatch.setattr(quick, "_SCALED_AT_ONCE", 270)
    np.testing.assert_array_equal(np.vstack(encoded(*arguments)), np.vstack(expected))


def test_a_table_with_nothing_in_it_predicts_the_mean():
    data = data_of(pd.DataFrame({"same": [1.0] * 4}), [1, 2, 3, 9], "regression")
    assert run([nested("Ridge")], data, [([0, 1, 2], [3])])[0].test.predicted == pytest.approx([2])


def test_target_encoding_is_scikit_learns_less_the_mean():
    random = np.random.default_rng(2)
    frame, y = pd.DataFrame({"zip": random.integers(90, size=300).astype(str)}), random.random(300)
    train, test = np.arange(200), np.arange(200, 300)

    def effect(source, receiving):
        encoder = TargetEncoder(smooth=5.0).fit(frame.iloc[source], y[source])
        return (encoder.transform(frame.iloc[receiving]) - y[source].mean()) / y[train].std()

    fitted, held = encoded(frame, y, train, test)
    np.testing.assert_allclose(held, effect(train, test), atol=1e-12)
    for source, receiving in KFold(5, shuffle=True, random_state=0).split(train):
        np.testing.assert_allclose(fitted[receiving], effect(source, receiving), atol=1e-12)


def test_target_encoding_never_sees_a_rows_copy_its_group_or_its_future():
    rows = np.arange(200)
    frame, y = pd.DataFrame({"who": (rows // 2).astype(str)}), np.sin(rows // 2)
    train, test = rows[:180], rows[180:]
    assert encoded(frame, y, train, test)[0].any()
    assert not encoded(frame, y, np.repeat(train[::2], 3), test)[0].any()
    assert not encoded(frame, y, train, test, group=rows // 2)[0].any()
    by_time = encoded(frame, y, train, test, time=rows % 2)[0]
    assert not by_time[::2].any()
    assert by_time[1::2].all()


def test_many_levels_carry_their_signal_in_one_column():
    random = np.random.default_rng(3)
    level = random.integers(500, size=8000)
    frame = pd.DataFrame({"zip": level.astype(str), "id": np.arange(8000).astype(str)})
    y = random.normal(size=500)[level] + random.normal(scale=0.3, size=8000)
    assert encoded(frame, y, np.arange(7000), np.arange(7000, 8000))[0].shape[1] == 2
    assert held_out_r2(frame, y) > 0.85  # The noise allows 0.92.


def test_a_huge_table_gives_up_its_widest_one_hot_columns_first(monkeypatch):
    monkeypatch.setattr(auto, "MAX_ONE_HOT_CELLS", 1000)
    frame = pd.DataFrame({f"c{n}": (np.arange(100) % n).astype(str) for n in (30, 2, 5)})
    plan = auto.plan_of(data_of(frame, np.zeros(100), "regression"))
    assert [codes.max() + 1 for codes in plan.one_hot] == [2, 5]


def test_dates_carry_trend_and_season():
    days = pd.date_range("2019-01-01", periods=1000)
    y = np.arange(1000) / 500 + np.sin(2 * np.pi * days.month.to_numpy() / 12)
    assert held_out_r2(pd.DataFrame({"day": days}), y) > 0.999


def test_text_is_tfidf_then_svd_with_the_training_rows_vocabulary():
    frame = awkward_table()[["note"]].fillna("")
    train, test = np.arange(80), np.arange(80, 120)
    reference = make_pipeline(
        TfidfVectorizer(min_df=2, sublinear_tf=True), TruncatedSVD(64, random_state=0)
    )
    fitted, held = encoded(frame, np.zeros(120), train, test, text=["note"])
    np.testing.assert_allclose(fitted, reference.fit_transform(frame.note[train]), atol=1e-9)
    np.testing.assert_allclose(held, reference.transform(frame.note[test]), atol=1e-9)


def test_text_without_spaces_carries_its_signal():
    y = np.arange(100) % 2
    notes = [f"这个{'好坏'[y[row]]}{chr(0x5000 + row)}" for row in range(100)]
    assert held_out_r2(pd.DataFrame({"note": notes}), y, text=["note"]) > 0.9


def test_text_without_a_word_is_no_feature():
    frame = pd.DataFrame({"note": ["!", "?", "!?", "..."]})
    fitted, _ = encoded(frame, np.arange(4), np.arange(3), np.array([3]), text=["note"])
    assert not fitted.any()


@pytest.mark.parametrize("first_gap", [0, 90])
def test_the_quicker_encoding_is_the_pipelines_with_missing_and_unseen_levels(first_gap):
    frame = awkward_table().drop(columns="note")
    frame.loc[first_gap::7, "code"] = None
    frame.loc[[100, 101], ["code", "kind"]] = [["a new one", "new"], ["z, new too", None]]
    _, held = encoded(
        frame, np.arange(120) % 3, np.arange(90), np.arange(90, 120), "classification"
    )
    assert not held[10:12, -3:].any()

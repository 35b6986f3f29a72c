"""Vectorizers that split each document once give scikit-learn's matrices, bit for bit."""

import pydoc_data.topics
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction import text
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from harness.tables import data_of
from tenfold.evaluation.engines.base import Failure
from tenfold.evaluation.engines.quick import vectorizers
from tenfold.evaluation.engines.quick.vectorizers import QuickVectorizer, is_plain_vectorizer
from tenfold.evaluation.engines.registry import REFIT, TUNING
from tenfold.spec.given_as import GivenAs
from tenfold_client.request.estimators import describe_estimator
from tests.evaluation.engines.support import job_of
from tests.evaluation.engines.test_one_form import FOLDS, PLAIN, assert_same_bits, outcome
from tests.evaluation.splitters.support import cv_of

LINES = [line.strip() for line in pydoc_data.topics.topics["specialnames"].splitlines()]
ODD = ["Café cafe CAFÉ", "?", "ß ﬁne 東京 🙂 \U0001d4b3\U0001d4b3 \uffee\uffee"]
DOCUMENTS = ODD * 3 + [each for each in LINES if each][:141]
Y = np.arange(len(DOCUMENTS)) % 2
SETTINGS = {
    "analyzer": ["word", "word", "char", "char_wb"],
    "ngram_range": [(1, 1), (1, 2), (2, 3)],
    "lowercase": [True, False],
    "strip_accents": [None, "ascii", "unicode"],
    "min_df": [1, 1, 2, 0.02],
    "max_df": [1.0, 1.0, 0.3, 9],
    "max_features": [None, None, 17, 10**6],
    "binary": [False, False, True],
}
OF_WORDS = {"stop_words": [None, "english", ["the"]], "token_pattern": [r"\w+", r"\S+"]}
OF_WEIGHTS = {
    "norm": ["l2", "l1", None],
    "dtype": [np.float64, np.float32],
    **{name: [True, False] for name in ("use_idf", "smooth_idf", "sublinear_tf")},
}


def random_vectorizer(random):
    def drawn(settings):
        return {name: values[random.integers(len(values))] for name, values in settings.items()}

    chosen = drawn(SETTINGS)
    chosen |= drawn(OF_WORDS) if chosen["analyzer"] == "word" else {}
    if random.random() < 0.4:
        return CountVectorizer(**chosen)
    return TfidfVectorizer(**chosen, **drawn(OF_WEIGHTS))


def test_any_settings_on_any_rows_of_one_table():
    random, data = np.random.default_rng(0), data_of(pd.DataFrame({"x": Y}), Y, "classification")
    for _ in range(60):
        given, shuffled = random_vectorizer(random), random.choice(DOCUMENTS, 100).tolist()
        assert is_plain_vectorizer(given)
        ours, theirs = QuickVectorizer(given, data), clone(given)
        assert_same_bits(ours.fit_transform(shuffled[:70]), theirs.fit_transform(shuffled[:70]))
        assert_same_bits(ours.transform(shuffled[70:]), theirs.transform(shuffled[70:]))


@pytest.fixture
def splits(monkeypatch):
    """How often each document is split."""
    counted, analyze = Counter(), text._analyze

    def counting(document, **options):
        counted[document] += 1
        return analyze(document, **options)

    monkeypatch.setattr(text, "_analyze", counting)
    return counted


def job_for(first, X, **fields):
    pipeline = make_pipeline(first, SGDClassifier(random_state=0))
    data = data_of(pd.DataFrame(X), Y, "classification")
    if X.ndim == 1:
        data = replace(data, given_as=GivenAs(container="series", dtypes={"text": "object"}))
    model = describe_estimator(pipeline, X) | {"preprocess": "none"} | fields
    return job_of(data, FOLDS, model, metrics=["accuracy"]), pipeline


SERIES = pd.Series(DOCUMENTS, name="text")
FRAME = pd.DataFrame({"text": DOCUMENTS, "size": SERIES.str.len() * 1.0})
UNION = make_union(TfidfVectorizer(), CountVectorizer(min_df=2))
REDUCED = make_pipeline(CountVectorizer(), TfidfTransformer(), TruncatedSVD(5, random_state=0))
FORMS = {
    "alone": (TfidfVectorizer(), SERIES),
    "union": (UNION, SERIES),
    "dense union": (make_union(REDUCED, clone(REDUCED)), SERIES),
    "by name": (make_column_transformer((UNION, "text"), (StandardScaler(), ["size"])), FRAME),
    "by position": (make_column_transformer((REDUCED, 0), remainder="passthrough"), FRAME),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_pipeline_splits_each_document_once_for_all_folds(form, splits):
    job, pipeline = job_for(*FORMS[form])
    answers, X = [outcome(REFIT, job, fold) for fold in range(3)], FORMS[form][1]
    assert splits == Counter(set(DOCUMENTS))
    for fold, answer in enumerate(answers):
        train, test = job.context.folds.split(fold)
        expected = clone(pipeline).fit(X.iloc[train], Y[train]).decision_function(X.iloc[test])
        np.testing.assert_array_equal(answer.test.decision.ravel(), expected)


def test_so_do_a_jobs_own_steps_inside_tune(splits):
    model = {
        "estimator": "MultinomialNB",
        "preprocess": [{"transformer": "TfidfVectorizer", "columns": ["text"]}],
        "tune": {"grid": {"alpha": [0.1, 1]}, "cv": cv_of("kfold", n_splits=2).model_dump()},
    }
    job = job_of(data_of(FRAME, Y, "classification"), FOLDS, model)
    answers = [outcome(TUNING, job, fold) for fold in range(3)]
    assert splits == Counter(set(DOCUMENTS))
    for fold, answer in enumerate(answers):
        chosen = model | {"tune": None, "params": answer.chosen_params[0]}
        plain = outcome(PLAIN, job_of(job.context.data, FOLDS, chosen), fold)
        np.testing.assert_array_equal(answer.test.proba, plain.test.proba)


def test_past_the_limit_of_memory_no_further_analyzer_is_kept(monkeypatch, splits):
    monkeypatch.setattr(vectorizers, "KEPT_BYTES", 1)
    job, _ = job_for(make_union(CountVectorizer(), CountVectorizer(analyzer="char")), SERIES)
    answers = [outcome(REFIT, job, fold) for fold in range(3)]
    assert splits[DOCUMENTS[-1]] == 1 + 3
    np.testing.assert_array_equal(answers[2].test.decision, outcome(PLAIN, job, 2).test.decision)


@pytest.mark.parametrize(
    ("first", "X"),
    [
        (CountVectorizer(min_df=1000), SERIES),
        (CountVectorizer(min_df=5, max_df=2), SERIES),
        (CountVectorizer(token_pattern="§§"), SERIES),
        (CountVectorizer(ngram_range=(2, 1)), SERIES),
        (CountVectorizer(analyzer="char", stop_words="english"), SERIES),
        (CountVectorizer(stop_words=["don't"]), SERIES),
        (CountVectorizer(vocabulary=["The", "object"]), SERIES),
        (TfidfVectorizer(dtype=np.int64), SERIES),
        (TfidfVectorizer(), SERIES.mask(SERIES.index == 20)),
        (make_union(TfidfVectorizer(), "drop"), SERIES),
        (clone(UNION).set_params(transformer_weights={"countvectorizer": 3}), SERIES),
        (make_column_transformer((TfidfVectorizer(), ["text"]), remainder="passthrough"), FRAME),
        (make_column_transformer((StandardScaler(), [1]), remainder=CountVectorizer()), FRAME),
        (make_column_transformer((TfidfVectorizer(), True)), FRAME[["text"]]),
    ],
)
def test_what_is_unusual_ends_as_in_a_refit(first, X):
    job, _ = job_for(first, X)
    got, want = outcome(REFIT, job, 1), outcome(PLAIN, job, 1)
    if isinstance(want, Failure):
        assert got == want
    else:
        assert set(got.warnings) == set(want.warnings)
        np.testing.assert_array_equal(got.test.decision, want.test.decision)

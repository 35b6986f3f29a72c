"""Documents."""

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import ComplementNB, MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from harness.scripts.data import reviews
from harness.scripts.script import cross_val_score, script


@script
def tfidf_and_naive_bayes(size):
    return cross_val_score(
        make_pipeline(TfidfVectorizer(), MultinomialNB()), *reviews(size), cv=size.folds
    )


@script
def counts_tfidf_and_descent(size):
    texts, y = reviews(size)
    model = Pipeline(
        [
            ("vect", CountVectorizer(stop_words="english", ngram_range=(1, 2))),
            ("tfidf", TfidfTransformer()),
            ("clf", SGDClassifier(alpha=1e-3, random_state=42)),
        ]
    )
    return cross_val_score(model, pd.Series(texts), pd.Series(y), cv=size.folds, scoring="f1_macro")


@script
def words_and_characters(size):
    union = make_union(TfidfVectorizer(), TfidfVectorizer(analyzer="char", ngram_range=(2, 3)))
    return cross_val_score(
        make_pipeline(union, LogisticRegression()),
        *reviews(size),
        cv=size.folds,
        scoring="neg_log_loss",
    )


@script
def a_text_column_beside_numbers(size):
    texts, y = reviews(size)
    X = pd.DataFrame({"review": texts, "length": [len(each) for each in texts]})
    columns = ColumnTransformer(
        [("words", TfidfVectorizer(min_df=2), "review"), ("size", StandardScaler(), ["length"])]
    )
    return cross_val_score(make_pipeline(columns, LinearSVC(random_state=0)), X, y, cv=size.folds)


@script
def latent_semantics(size):
    model = make_pipeline(TfidfVectorizer(), TruncatedSVD(10, random_state=0), LogisticRegression())
    return cross_val_score(model, *reviews(size), cv=size.folds, scoring="roc_auc")


@script
def vectorized_beforehand(size):
    texts, y = reviews(size)
    return cross_val_score(ComplementNB(), CountVectorizer().fit_transform(texts), y, cv=size.folds)

"""Made-up tables, with the dtypes and the mess of real ones."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_regression


def classes(size, columns=20, **options):
    options = {"n_informative": 5, "flip_y": 0.05, "random_state": 0} | options
    return make_classification(size.rows, columns, **options)


def amounts(size, columns=20):
    return make_regression(size.rows, columns, n_informative=8, noise=60, random_state=0)


def as_frame(X):
    return pd.DataFrame(X, columns=[f"feature_{at}" for at in range(X.shape[1])])


def passengers(size):
    """Like the Titanic's: gaps, an id, a name, and whole numbers that stand for classes."""
    random, n = np.random.default_rng(1), size.rows
    X = pd.DataFrame(
        {
            "PassengerId": np.arange(1, n + 1),
            "Name": [f"Passenger, Mr. {at}" for at in range(n)],
            "Pclass": random.integers(1, 4, n),
            "Sex": random.choice(["male", "female"], n),
            "Age": np.where(random.random(n) < 0.2, np.nan, random.integers(1, 80, n)),
            "SibSp": random.poisson(0.6, n),
            "Fare": random.lognormal(3, 0.9, n).round(2),
            "Embarked": random.choice(["S", "C", "Q", None], n, p=[0.6, 0.2, 0.15, 0.05]),
            "Alone": random.random(n) < 0.5,
        }
    ).fillna({"Embarked": np.nan})
    odds = 1.6 * (X["Sex"] == "female") - 0.6 * X["Pclass"] + 0.4
    return X, (odds + random.logistic(size=n) > 0).astype(int).rename("Survived")


def houses(size):
    """Prices in whole dollars, and an index that is not the rows' positions."""
    random, n = np.random.default_rng(2), size.rows
    X = pd.DataFrame(
        {
            "LotArea": random.integers(2_000, 20_000, n),
            "GrLivArea": random.normal(1_500, 350, n).round(),
            "YearBuilt": random.integers(1900, 2010, n),
            "Quality": random.integers(1, 11, n),
            "Frontage": np.where(random.random(n) < 0.15, np.nan, random.normal(70, 20, n)),
            "Neighborhood": random.choice([f"Area{at}" for at in range(12)], n),
            "Fence": random.choice(["None", "NA", "Wood", "Wire"], n),
        },
        index=random.permutation(n) + 1_000,
    )
    log_price = 11 + X["GrLivArea"] / 2_500 + X["Quality"] / 15 + random.normal(0, 0.2, n)
    return X, np.exp(log_price).astype(int).rename("SalePrice")


def census(size):
    """As pandas reads a file with a space after each comma."""
    random, n = np.random.default_rng(3), size.rows
    X = pd.DataFrame(
        {
            "age": random.integers(17, 90, n),
            "workclass": random.choice([" Private", " ?", " State-gov", " Self-emp"], n),
            "education": random.choice([" HS-grad", " Bachelors", " Masters", " 10th"], n),
            "hours-per-week": random.integers(10, 70, n),
            "capital-gain": random.exponential(900, n).round(),
        }
    )
    odds = X["age"] / 30 + (X["education"] == " Masters") - 2.6 + random.logistic(size=n)
    return X, pd.Series(np.where(odds > 0, " >50K", " <=50K"), name="income")


def customers(size):
    """With categories, nullable integers and a date."""
    random, n = np.random.default_rng(4), size.rows
    X = pd.DataFrame(
        {
            "tenure": random.integers(0, 72, n),
            "charges": random.gamma(4, 16, n).round(2),
            "calls": pd.array(
                np.where(random.random(n) < 0.1, None, random.poisson(2, n)), "Int64"
            ),
            "contract": pd.Categorical(
                random.choice(["month", "year", "two years"], n), ["month", "year", "two years"]
            ),
            "region": pd.Categorical(random.integers(5, 14, n)),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 999, n), "D"),
        }
    )
    odds = (X["contract"] == "month") - X["tenure"] / 40 + random.logistic(size=n)
    return X, pd.Series(np.where(odds > 0, "Yes", "No"), name="Churn")


def patients(size):
    """Several visits each."""
    random = np.random.default_rng(5)
    X, y = classes(size, 12)
    ids = random.integers(0, size.rows // 6, size.rows)
    return as_frame(X + random.normal(0, 0.5, (size.rows, 12))[ids]), y, ids


def sales(size):
    random, n = np.random.default_rng(6), size.rows + 7
    days = pd.date_range("2015-01-01", periods=n, freq="h")
    sold = pd.Series(50 + 9 * np.sin(np.arange(n) / 4) + random.normal(0, 4, n), days)
    lags = {f"lag_{at}": sold.shift(at) for at in (1, 2, 7)}
    X = pd.DataFrame(lags | {"hour": days.hour, "weekday": days.day_of_week}, days).dropna()
    return X, sold[X.index]


def reviews(size):
    """With line ends, accents and an empty one."""
    random = np.random.default_rng(7)
    moods = [["great", "lovely", "fine", "café"], ["awful", "broken", "late", "fine"]]
    filler = np.array([f"word{at}" for at in range(size.rows // 4)])
    y = random.integers(0, 2, size.rows)
    texts = [
        " ".join(
            [*random.choice(moods[mood ^ (random.random() < 0.2)], 2), *random.choice(filler, 15)]
        )
        + random.choice(["", ".\n", "  "])
        for mood in y
    ]
    return ["", *texts[1:]], np.array(["pos", "neg"])[y]

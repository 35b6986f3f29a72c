"""A table with a column of every type."""

import numpy as np
import pandas as pd

WORDS = ["will", "repay", "late", "soon", "car", "house", "debt", "salary", "shop", "loan"]


def loans(rows=240, seed=0):
    random = np.random.default_rng(seed)

    def with_gaps(values):
        return pd.Series(values).mask(random.random(rows) < 0.1)

    income, age = random.normal(50, 10, rows).round(2), random.integers(18, 80, rows)
    minutes = pd.to_timedelta(random.integers(0, 900_000, rows), unit="min")
    notes = [f"{' '.join(random.choice(WORDS, 6))} ref{at}" for at in range(rows)]
    risk = (50 - income) / 10 + (45 - age) / 30 + random.logistic(size=rows)
    return pd.DataFrame(
        {
            "loan_id": np.arange(rows) + 1000,
            "income": with_gaps(income),
            "age": age,
            "amount": (income / 20 + random.random(rows)).round(3),
            "region": with_gaps(random.choice(["north", "south", "west"], rows)),
            "country": random.choice(["NA", "ZA", "BW"], rows),
            "branch": with_gaps([f"{each:04}" for each in random.integers(0, 60, rows)]),
            "owner": with_gaps(random.random(rows) < 0.5),
            "opened": with_gaps(pd.Timestamp("2022-01-01") + minutes),
            "note": with_gaps(notes),
            "status": np.where(risk > 1, "bad", "good"),
        }
    )

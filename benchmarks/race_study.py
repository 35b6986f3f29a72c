"""What a race saves and what it costs, on real tables; and whether `selected` survives it.

    python -m benchmarks.race_study [tuning | held-back | selected] [--cache FOLDER]

Thirty LightGBM candidates are fitted once on each table's ten folds. The rule is then replayed on
those predictions, starting from each fold in turn. Regret is how far the race's winner falls short
of the best candidate over all folds, in standard errors of that one's score. The rule's constants
were chosen on the tuning tables alone.
"""

import argparse
import warnings
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import gettempdir
from time import process_time

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import stats
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import HalvingGridSearchCV, KFold, ParameterSampler

from harness.tables import data_of, rdataset
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.splitters import make_folds
from tenfold.evaluation.statistics.race import Entrant, Race
from tenfold.evaluation.statistics.summary import estimate_all, summarise
from tenfold.spec.cv import KFold as KFoldSpec

FOLDS, MOST_ROWS = 10, 3_000
CV = KFoldSpec(method="kfold", n_splits=FOLDS)
SPACE = {
    "learning_rate": stats.loguniform(0.02, 0.4),
    "num_leaves": stats.randint(3, 33),
    "min_child_samples": stats.randint(5, 101),
    "colsample_bytree": stats.uniform(0.4, 0.6),
}
FIXED = {"n_estimators": 50, "n_jobs": 1, "verbose": -1, "random_state": 0}
METRICS = {
    "regression": ["rmse", "mae", "median_ae"],
    "classification": ["log_loss", "roc_auc", "accuracy", "f1"],
}
SCORERS = {"regression": "neg_root_mean_squared_error", "classification": "neg_log_loss"}


@dataclass(frozen=True)
class Table:
    name: str
    target: str
    task: str
    drop: tuple[str, ...] = ()

    def read(self):
        frame = rdataset(*self.name.split("/")).drop(columns=list(self.drop))
        frame = frame.dropna(subset=self.target)
        frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
        target = frame.pop(self.target)
        if self.task == "classification":
            target = target == target.value_counts().index[-1]
        for name in frame.select_dtypes(exclude="number"):
            frame[name] = pd.factorize(frame[name])[0]
        return frame.to_numpy(float), target.to_numpy(float)


TABLES = {
    "tuning": [
        Table("ISLR/Wage", "wage", "regression", ("logwage",)),
        Table("ggplot2/diamonds", "price", "regression"),
        Table("MASS/Boston", "medv", "regression"),
        Table("modeldata/credit_data", "Status", "classification"),
        Table("modeldata/mlc_churn", "churn", "classification"),
        Table("ISLR/OJ", "Purchase", "classification"),
    ],
    "held-back": [
        Table("modeldata/concrete", "compressive_strength", "regression"),
        Table("AER/CPS1988", "wage", "regression"),
        Table("Ecdat/Computers", "price", "regression"),
        Table("mosaicData/SaratogaHouses", "price", "regression"),
        Table("ISLR/College", "Grad.Rate", "regression"),
        Table("modeldata/attrition", "Attrition", "classification"),
        Table("AER/HMDA", "deny", "classification"),
        Table("AER/HealthInsurance", "insurance", "classification"),
        Table("carData/Wells", "switch", "classification"),
        Table("modeldata/wa_churn", "churn", "classification"),
    ],
}


def candidates(seed):
    return list(ParameterSampler(SPACE, 30, random_state=seed))


def booster(task, **params):
    return (LGBMRegressor if task == "regression" else LGBMClassifier)(**FIXED, **params)


def fit_all(table, X, y, folds, seed):
    """Each candidate's held-out predictions, and the CPU seconds of each of its fits."""
    held, seconds = np.empty((30, len(y))), np.empty((30, FOLDS))
    for at, params in enumerate(candidates(seed)):
        for fold in range(FOLDS):
            (train, test), started = folds.split(fold), process_time()
            model = booster(table.task, **params).fit(X[train], y[train])
            held[at, test] = model.booster_.predict(X[test], num_threads=1)
            seconds[at, fold] = process_time() - started
    return {"held": held, "seconds": seconds}


def halve(table, X, y, seed):
    grids = [{name: [value] for name, value in each.items()} for each in candidates(seed)]
    options = {"scoring": SCORERS[table.task], "refit": False, "return_train_score": False}
    inner, started = KFold(FOLDS, shuffle=True, random_state=0), process_time()
    search = HalvingGridSearchCV(booster(table.task), grids, cv=inner, random_state=0, **options)
    with warnings.catch_warnings(action="ignore"):  # Its smallest folds can lack a class.
        search.fit(X, y)
    return {
        "picked": candidates(seed).index(search.best_params_),
        "seconds": process_time() - started,
    }


def cached(path, compute):
    if not path.exists():
        np.savez(path, **compute())
    return np.load(path)


def predictions_of(values, data, folds, first=0):
    """With the folds renumbered, so that a race starts from `first`."""
    numbers = np.arange(folds.count)
    rows, offsets = folds.tests(numbers)
    own = values[rows]
    if data.task == "regression":
        held = Predictions(numbers, offsets, rows, own)
    else:
        labels = (own > 0.5).astype(np.int64)
        held = Predictions(numbers, offsets, rows, labels, np.column_stack([1 - own, own]))
    return replace(held.select(np.roll(numbers, -first)), folds=numbers)


def replay(data, folds, cv, metric, held):
    """How many folds each model runs, and the rounds that stopped some."""
    race, ran = Race(data, folds, cv, metric), dict.fromkeys(held, 0)
    while True:
        standing = race.standing({n: Entrant(ran[n], lambda n=n: held[n]) for n in held})
        if not standing.to_run:
            return ran, standing.cuts
        for names, more in standing.to_run:
            ran |= {name: ran[name] + len(more) for name in names}


def loaders_of(held):
    return {name: lambda each=each: each for name, each in held.items()}


def regrets_of(data, folds, metric, held):
    loaders = loaders_of(held)
    with np.errstate(all="ignore"):
        [(applied, estimates)] = estimate_all(data, folds, CV, [metric], loaders).items()
    best = max(estimates.values(), key=lambda each: applied.sign * each.value)
    variance = best.components.testing if best.components else best.variance / FOLDS
    return {name: abs(best.value - each.value) / variance**0.5 for name, each in estimates.items()}


def study_table(table, seed, cache, with_halving, starts=FOLDS):
    X, y = table.read()
    data, stem = data_of(X, y, table.task), table.name.replace("/", "-")
    folds = make_folds(CV, data)
    fitted = cached(cache / f"{stem}.npz", lambda: fit_all(table, X, y, folds, seed))
    seconds, values = fitted["seconds"], fitted["held"]
    races = [
        {str(at): predictions_of(each, data, folds, first) for at, each in enumerate(values)}
        for first in range(starts)
    ]
    for metric in METRICS[table.task]:
        regrets = regrets_of(data, folds, metric, races[0])
        row = {"table": table.name, "metric": metric, "first": metric == METRICS[table.task][0]}
        if with_halving and row["first"]:
            halved = cached(cache / f"{stem}-halving.npz", lambda: halve(table, X, y, seed))
            row["halving_regret"] = regrets[str(halved["picked"])]
            row["halving_saving"] = seconds.sum() / halved["seconds"]
        for first, held in enumerate(races):
            ran, _ = replay(data, folds, CV, metric, held)
            spent = sum(np.roll(seconds[int(n)], -first)[:count].sum() for n, count in ran.items())
            regret = min(regrets[name] for name, count in ran.items() if count == FOLDS)
            yield row | {"regret": regret, "saving": seconds.sum() / spent}


def study_tables(part, cache):
    rows = pd.DataFrame(
        row
        for seed, table in enumerate(TABLES[part])
        for row in study_table(table, seed, cache, with_halving=part == "held-back")
    )
    first = rows[rows["first"]].drop(columns="first")
    by_table = first.groupby(["table", "metric"], sort=False).mean()
    print(by_table.round(3).to_string(), by_table.mean().round(3).to_string(), sep="\n\n")
    figures = {"regret": ["mean", "max"], "saving": ["mean", "min"]}
    print("", rows.groupby("metric", sort=False).agg(figures).round(3), sep="\n")


def simulate(random, metric, spread, likeness, rows=600, models=20):
    """Predictions whose true scores are known. `spread` sets how far apart the models truly are,
    and `likeness` how much of their error they share."""
    scales = 1 + spread * random.random((models, 1))
    shared, own = random.normal(size=rows), random.normal(size=(models, rows))
    errors = scales * (likeness**0.5 * shared + (1 - likeness) ** 0.5 * own)
    if metric == "mse":
        y = random.normal(size=rows)
        return data_of(y[:, None], y, "regression"), y + errors, scales.ravel() ** 2
    y = random.integers(2, size=rows)
    chances = stats.norm.cdf(y - 0.5 + errors)
    truths = stats.norm.cdf((0.5 if metric == "accuracy" else 0.5**0.5) / scales.ravel())
    return data_of(y[:, None], y, "classification"), chances, truths


def selection_trial(seed, metric, spread, likeness):
    data, values, truths = simulate(np.random.default_rng(seed), metric, spread, likeness)
    folds, found = make_folds(CV, data), {}
    held = {str(at): predictions_of(each, data, folds) for at, each in enumerate(values)}
    ran, cuts = replay(data, folds, CV, metric, held)
    finished = {name: each for name, each in held.items() if ran[name] == FOLDS}
    for kind, models, its_cuts in (("unraced", held, []), ("raced", finished, cuts)):
        summary = summarise(data, folds, CV, [metric], loaders_of(models), its_cuts)
        best, selected = summary.selected.model, summary.selected.scores[metric]
        own, truth = summary.scores[best][metric], truths[int(best)]
        found[f"{kind}_bias"] = selected.value - truth
        found[f"{kind}_coverage"] = selected.interval.low <= truth <= selected.interval.high
    unit = (-1 if metric == "mse" else 1) * own.std / FOLDS**0.5
    return found | {"winners_own_bias": own.value - truth, "unit": unit}


def study_selected(trials):
    """Bias is toward flattering, in standard errors of one model's score."""
    cases = {"noise": (0, 0), "alike": (0, 0.8), "signal": (0.4, 0.5)}
    rows = pd.DataFrame(
        {"metric": metric, "case": case} | selection_trial((at, trial), metric, *cases[case])
        for at, (metric, case) in enumerate(product(("mse", "accuracy", "roc_auc"), cases))
        for trial in range(trials)
    )
    means = rows.groupby(["metric", "case"], sort=False).mean()
    means[list(means.filter(like="bias"))] /= means.pop("unit").to_numpy()[:, None]
    print(means.round(2).to_string(), means.groupby("case").mean().round(2).to_string(), sep="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", default="held-back", choices=[*TABLES, "selected"])
    parser.add_argument("--cache", type=Path, default=Path(gettempdir()) / "tenfold-race-study")
    parser.add_argument("--trials", type=int, default=100)
    arguments = parser.parse_args()
    arguments.cache.mkdir(exist_ok=True)
    if arguments.part == "selected":
        study_selected(arguments.trials)
    else:
        study_tables(arguments.part, arguments.cache)

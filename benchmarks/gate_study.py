"""How often `not_worse_than` stops an unchanged model, and how often it passes a damaged one.

Each run is a job on its own rows of a public table, and is judged against every other undamaged
run of its cell. The rule was chosen on the tuning tables; report on the others.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import permutations
from zlib import crc32

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from harness.tables import rdataset, table_of
from tenfold.evaluation.core.candidates import candidates_of
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.refit import RefitEngine
from tenfold.evaluation.engines.runner import run_unit
from tenfold.evaluation.metrics.registry import metric_named
from tenfold.evaluation.splitters import make_folds
from tenfold.evaluation.statistics.gate_allowance import (
    allowance,
    has_lost_its_lead,
    paired_allowance,
)
from tenfold.evaluation.statistics.summary import compare_pair, summarise
from tenfold.evaluation.validation.resolve import resolve
from tenfold.spec.cv import CV
from tenfold.spec.request import JobRequest
from tenfold.spec.scores import Score

SIZES = (200, 800, 3000)
RUNS = 20


@dataclass(frozen=True)
class Population:
    name: str
    target: str
    features: str
    task: str = "regression"
    log: bool = False

    def rows(self) -> pd.DataFrame:
        table = rdataset(*self.name.split("/"))[[*self.features.split(), self.target]].dropna()
        table = table.rename(columns={self.target: "y"})
        return table.assign(y=np.log(table["y"])) if self.log else table


def classes(name: str, target: str, features: str) -> Population:
    return Population(name, target, features, "classification")


TUNING = [
    Population("ggplot2/diamonds", "price", "carat depth table x z cut"),
    Population("AER/CPS1988", "wage", "education experience ethnicity smsa parttime"),
    Population("AER/CPS1988", "wage", "education experience ethnicity smsa parttime", log=True),
    Population("modeldata/ames", "Sale_Price", "Gr_Liv_Area Year_Built Lot_Area Garage_Cars"),
    Population("Ecdat/Computers", "price", "speed hd ram screen premium trend"),
    classes(
        "Ecdat/HI",
        "whi",
        "whrswk hhi education experience husby",
    ),
    classes("modeldata/credit_data", "Status", "Seniority Income Amount Records Job"),
    classes("ISLR/Default", "default", "balance income student"),
    classes("AER/CreditCard", "card", "reports share income"),
    classes("modeldata/cells", "class", "fiber_width_ch_1 total_inten_ch_2 avg_inten_ch_1"),
    classes("DAAG/nassCDS", "dead", "injSeverity ageOFocc dvcat seatbelt"),
]
HELD_BACK = [
    Population("AER/CPSSW8", "earnings", "education age gender region"),
    Population("mosaicData/SaratogaHouses", "price", "livingArea landValue bathrooms age"),
    Population("Ecdat/VietNamH", "lntotal", "educyr age hhsize urban farm"),
    Population("AER/NMES1988", "visits", "chronic hospital school age health insurance"),
    Population("nycflights13/flights", "arr_delay", "dep_delay distance hour origin"),
    Population("ISLR/Wage", "wage", "age year education jobclass health_ins"),
    Population("stevedata/gss_wages", "realrinc", "prestg10 age educcat gender"),
    Population("openintro/loans_full_schema", "interest_rate", "term total_credit_limit grade"),
    classes("AER/HealthInsurance", "insurance", "age family selfemp married education"),
    classes(
        "modeldata/mlc_churn",
        "churn",
        "total_day_minutes number_customer_service_calls international_plan",
    ),
    classes("DAAG/spam7", "yesno", "dollar bang money n000 crl.tot"),
    classes("openintro/yrbss", "gender", "height weight age"),
    classes("mosaicData/Galton", "sex", "height father mother"),
    classes("ISLR/Wage", "jobclass", "wage age education health_ins"),
    classes("openintro/email", "format", "num_char line_breaks exclaim_mess re_subj"),
]
METRICS = {
    "regression": ["rmse", "mae", "r2"],
    "classification": ["roc_auc", "accuracy", "f1", "log_loss"],
}
LEARNERS = {
    "regression": [
        {"estimator": "Ridge"},
        {"estimator": "DecisionTreeRegressor", "params": {"min_samples_leaf": 10}},
    ],
    "classification": [
        {"estimator": "LogisticRegression"},
        {"estimator": "DecisionTreeClassifier", "params": {"min_samples_leaf": 10}},
    ],
}


@dataclass(frozen=True)
class Run:
    data: Data
    folds: Folds
    cv: CV
    predictions: Predictions

    def scores(self) -> dict[str, Score]:
        metrics, held_out = METRICS[self.data.task], {"model": lambda: self.predictions}
        return summarise(self.data, self.folds, self.cv, metrics, held_out).scores["model"]


def run(rows: pd.DataFrame, task: str, model: dict, positive=None) -> Run:
    request = {
        "dataset": {"id": "table", "target": "y", "positive_label": positive},
        "task": task,
        "models": [model],
        "cv": {"method": "stratified_kfold"},
        "metrics": METRICS[task],
    }
    request, data, _ = resolve(JobRequest.model_validate(request), table_of(rows))
    work = RunContext(data, make_folds(request.cv, data), request.metrics)
    result = run_unit(RefitEngine(), work, candidates_of(request.models), np.arange(5))
    return Run(data, work.folds, request.cv, result.scored[0].batch.test)


Damage = Callable[[pd.DataFrame, Run, np.random.Generator], pd.DataFrame]


def noisy_target(rows, clean, random):
    """Just about doubles the error."""
    errors = clean.predictions.predicted - clean.data.y[clean.predictions.rows]
    if clean.data.task == "regression":
        return rows.assign(y=rows["y"] + random.normal(0, 1.9 * errors.std(), len(rows)))
    wrong = np.mean(errors != 0)
    flipped = random.random(len(rows)) < min(0.5, 1.1 * wrong / max(1 - 2 * wrong, 0.01))
    first, second = clean.data.classes
    return rows.assign(y=rows["y"].mask(flipped, rows["y"].map({first: second, second: first})))


def one_wild_cell(rows, clean, random):
    values = rows.iloc[:, 0].to_numpy(dtype=float, copy=True)
    values[random.integers(len(rows))] *= 1000
    return rows.assign(**{rows.columns[0]: values})


def targets_in_cents(rows, clean, random):
    scale = np.ones(len(rows))
    scale[random.choice(len(rows), len(rows) // 100, replace=False)] = 100
    return rows.assign(y=rows["y"] * scale)


def bad_join(rows, clean, random):
    """Half of the rows get another row's target."""
    order, moved = np.arange(len(rows)), random.choice(len(rows), len(rows) // 2, replace=False)
    order[moved] = random.permutation(moved)
    return rows.assign(y=rows["y"].to_numpy()[order])


DAMAGES: dict[str, list[Damage]] = {
    "regression": [noisy_target, one_wild_cell, targets_in_cents, bad_join],
    "classification": [noisy_target, bad_join],
}


@dataclass(frozen=True)
class Cell:
    population: Population
    size: int
    runs: dict[str, list[Run]]
    """By the name of the damage. Runs at one position started from the same rows."""


def cells(populations: list[Population]) -> Iterator[Cell]:
    for at, population in enumerate(populations):
        table, task = population.rows(), population.task
        positive = table["y"].value_counts().index.tolist()[-1] if task != "regression" else None
        for place, size in enumerate(SIZES):
            if (count := min(RUNS, len(table) // size)) < 3:
                continue
            random = np.random.default_rng([crc32(repr(population).encode()), size])
            drawn = random.permutation(len(table))[: count * size].reshape(count, size)
            samples = [table.iloc[rows].reset_index(drop=True) for rows in drawn]
            job = task, LEARNERS[task][(at + place) % 2], positive
            runs = {"none": [run(rows, *job) for rows in samples]}
            for damage in DAMAGES[task]:
                pairs = zip(samples, runs["none"], strict=True)
                runs[damage.__name__] = [run(damage(*pair, random), *job) for pair in pairs]
            yield Cell(population, size, runs)


def error_of(metric: str, score: Score) -> float:
    """The distance from a perfect score."""
    return 1 - score.value if metric_named(metric).greater_is_better else score.value


def passes(metric: str, score: Score, reference: Score, best_of: int = 1) -> bool:
    """A null score fails a gate, whatever the allowance."""
    if score.value is None:
        return False
    rise = error_of(metric, score) - error_of(metric, reference)
    if has_lost_its_lead(metric_named(metric), score, reference, best_of):
        return rise <= 0
    return rise <= allowance(metric_named(metric), reference, best_of)


def series_failures(metric: str, scores: list[Score], reference: str) -> float:
    """The share of a series' runs that fail. Only those that pass become references."""
    passed = scores[:1]
    for score in scores[1:]:
        earlier, best_of = passed[-1], 1
        if reference == "best":
            earlier, best_of = min(passed, key=lambda each: error_of(metric, each)), len(passed)
        passed += [score] * passes(metric, score, earlier, best_of)
    return 1 - (len(passed) - 1) / (len(scores) - 1)


def rates(cell: Cell) -> Iterator[dict]:
    """Shares of wrong verdicts. A cell counts once for each metric, however many runs it has."""
    scored = {damage: [each.scores() for each in runs] for damage, runs in cell.runs.items()}
    random = np.random.default_rng(0)
    for metric in METRICS[cell.population.task]:
        clean = [each[metric] for each in scored["none"] if each[metric].value is not None]
        orders = [[clean[at] for at in random.permutation(len(clean))] for _ in range(20)]
        usual = np.median([error_of(metric, score) for score in clean])
        seen, expected = [], []
        for damage in DAMAGES[cell.population.task]:
            harmed = [each[metric] for each in scored[damage.__name__]]
            trials = [
                (error_of(metric, score), error_of(metric, earlier), passes(metric, score, earlier))
                for at, score in enumerate(harmed)
                for earlier in (each[metric] for each in np.delete(scored["none"], at))
                if None not in (score.value, earlier.value)
            ]
            seen += [passed for error, before, passed in trials if error >= 2 * before]
            if trials and np.median([error for error, _, _ in trials]) >= 2 * usual:
                expected += [passed for _, _, passed in trials]
        yield {
            "table": f"{cell.population.name} {cell.population.target}",
            "rows": cell.size,
            "metric": metric,
            "unchanged_fails": mean(not passes(metric, *pair) for pair in permutations(clean, 2)),
            "as_previous": mean(series_failures(metric, each, "previous") for each in orders),
            "as_best": mean(series_failures(metric, each, "best") for each in orders),
            "doubled_passes": mean(seen),
            "doubling_damage_passes": mean(expected),
            "dummy_passes": mean(
                passes(metric, score.model_copy(update={"value": score.baseline}), earlier)
                for score, earlier in permutations(clean, 2)
                if error_of(metric, earlier.model_copy(update={"value": earlier.baseline}))
                >= error_of(metric, earlier) / 0.9
            ),
        }


def mean(values: Iterable[float]) -> float:
    values = list(values)
    return 100 * float(np.mean(values)) if values else np.nan


def dropped_column(unused: list[str], draws: int = 200) -> tuple[float, float]:
    """The mean rise in RMSE without `education`, and how often the paired gate fails it."""
    table = rdataset("AER", "CPS1988").rename(columns={"wage": "y"}).drop(columns=unused)
    table["y"] = np.log(table["y"])
    rises, failed = [], []
    for seed in range(draws):
        rows = table.sample(500, random_state=seed)
        whole, cut = (
            run(each, "regression", {"estimator": "Ridge"})
            for each in (rows, rows.drop(columns="education"))
        )
        pair = compare_pair(cut.data, cut.folds, cut.cv, "rmse", cut.predictions, whole.predictions)
        reference = whole.scores()["rmse"]
        noise = paired_allowance(allowance(metric_named("rmse"), reference), pair)
        rises.append(pair.difference / reference.value)
        failed.append(pair.difference > noise)
    return mean(rises), mean(failed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the tables that shaped the rule")
    parser.add_argument("--cells", action="store_true", help="print every cell too")
    options = parser.parse_args()
    with threadpool_limits(1):
        populations = TUNING if options.tuning else HELD_BACK
        table = pd.DataFrame([row for cell in cells(populations) for row in rates(cell)])
        dropped = [dropped_column(unused) for unused in ([], ["parttime"])]
    shares = table.set_index(["table", "rows", "metric"])
    if options.cells:
        print(shares.round(1).to_string(), end="\n\n")
    by_metric = shares.groupby("metric", sort=False).mean()
    by_metric.loc["all"] = shares.mean()
    print(f"Percent of verdicts, over {len(table.groupby(['table', 'rows']))} tables and sizes")
    print(by_metric.round(1).to_string(), end="\n\n")
    print(shares.groupby("rows").mean().round(1).to_string(), end="\n\n")
    for rise, caught in dropped:
        print(f"A dropped column raises RMSE by {rise:.1f}%, and fails {caught:.1f}% of the time")


if __name__ == "__main__":
    main()

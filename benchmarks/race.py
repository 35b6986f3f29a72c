"""A race of 30 boosted candidates over 10 folds, beside the same job without `race`."""

from functools import partial

from benchmarks.measuring import duration, print_header, print_row, set_ups, timed
from benchmarks.race_study import candidates
from harness.tables import rdataset

TABLES = [
    ("Ecdat/Computers", "price", "LGBMRegressor", "rmse"),
    ("modeldata/wa_churn", "churn", "LGBMClassifier", "roc_auc"),
]


def request(dataset, estimator, metric, race, trees=200):
    grids = [{name: [value] for name, value in each.items()} for each in candidates(0)]
    return {
        "dataset": dataset,
        "models": [{"estimator": estimator, "params": {"n_estimators": trees}, "grid": grids}],
        "cv": {"method": "kfold", "n_splits": 10},
        "metrics": [metric],
        "race": race,
        "cache": False,
    }


def main(trees=200):
    with set_ups() as services:
        print_header("Table", "Set-up", "Without", "Raced", "Sooner", "Fits", "Its winner's rank")
        for table, target, estimator, metric in TABLES:
            for name, service in services.items():
                dataset = {"id": service.upload(rdataset(*table.split("/"))), "target": target}
                asked = partial(request, dataset, estimator, metric)
                service.run(asked(True, trees=1))  # Loads LightGBM in each slot.
                (slow, whole), (quick, raced) = (
                    timed(partial(service.run, asked(race, trees))) for race in (False, True)
                )
                fits = sum(each["stopped_after"] or 10 for each in raced["results"])
                ranks = {each["model"]: each["rank"] for each in whole["results"]}
                times = duration(slow), duration(quick), f"{slow / quick:.2g}x"
                print_row(
                    f"{table}, {metric}", name, *times, fits, ranks[raced["selected"]["model"]]
                )


if __name__ == "__main__":
    main()

"""One job and its predictions through plain HTTP, the client and the command line.

Each way uploads the same Parquet file, runs an uncached 5-fold Ridge, and saves the predictions.
Then estimators that `evaluate` must fit on the caller's side, against `cross_validate`.
"""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.measuring import duration, interleaved, print_header, print_row
from harness.service import TENFOLD, Service, environment
from harness.tables import frame_of
from tenfold_client import Client

REPEATS = 5
SIZES = {"500 rows": 500, "1,000,000 predictions": 10**6}
REQUEST = {"models": [{"estimator": "Ridge"}], "cache": False}
OWN = {
    "Logistic, 500 rows": (500, 5, LogisticRegression()),
    "Logistic, 100,000 rows": (100_000, 5, LogisticRegression()),
    "Logistic, 200 folds": (2_000, 200, LogisticRegression()),
    "Forest, 3,000 rows": (3_000, 5, RandomForestClassifier(50, random_state=0)),
}


def command(*arguments):
    env = environment() | {"no_proxy": "127.0.0.1"}
    subprocess.run([TENFOLD, *arguments], env=env, check=True, capture_output=True)


def ways(service, client, data, frame):
    saved, job_file = data.with_name("predictions.parquet"), data.with_name("job.json")
    job_file.write_text(json.dumps(REQUEST))
    run = "run", data, "--target", "y", "--job", job_file, "--predictions", saved

    def plain():
        upload = service.http.post("/v1/datasets?filename=t.parquet", content=data.read_bytes())
        job = service.run({"dataset": {"id": upload.json()["id"], "target": "y"}, **REQUEST})
        answer = service.http.get(f"/v1/jobs/{job['id']}/predictions?format=parquet")
        saved.write_bytes(answer.raise_for_status().content)

    return {
        "HTTP": plain,
        "Client": lambda: client.evaluate(data, "y", progress=False, **REQUEST).save_predictions(
            saved
        ),
        "Client, DataFrames": lambda: client.evaluate(
            frame, "y", progress=False, **REQUEST
        ).predictions(),
        "`run --url`": lambda: command(*run, "--url", service.url),
        "`run`, cold": lambda: command(*run),
    }


def own_estimators(client, repeats=REPEATS):
    print_header("Fitted here", "`n_jobs`", "`cross_validate`", "`evaluate`")
    for name, (rows, folds, last) in OWN.items():
        frame = frame_of(*make_classification(rows, 20, random_state=0))
        model = make_pipeline(FunctionTransformer(lambda X: X.clip(-3, 3)), last)
        metrics, X, y = ["roc_auc", "accuracy"], frame.drop(columns="y"), frame["y"]
        splitter = StratifiedKFold(folds, shuffle=True, random_state=0)
        options = {"models": model, "cv": folds, "metrics": metrics, "progress": False}
        for n_jobs in (1, 2):
            actions = (
                partial(cross_validate, model, X, y, cv=splitter, scoring=metrics, n_jobs=n_jobs),
                partial(client.evaluate, frame, "y", n_jobs=n_jobs, **options),
            )
            seconds = interleaved(dict(enumerate(actions)), repeats)
            print_row(name, n_jobs, *map(duration, seconds.values()))


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(folder) as service,
        Client(service.url, trust_env=False) as client,
    ):
        data, timings = Path(folder, "table.parquet"), []
        for rows in SIZES.values():
            frame = frame_of(*make_regression(rows, 5, noise=20, random_state=0))
            frame.to_parquet(data)
            timings.append(interleaved(ways(service, client, data, frame), REPEATS))
        own_estimators(client)
    print_header("Through", *SIZES)
    for way in timings[0]:
        print_row(
            way, *(f"{duration(each[way])} ({each[way] / each['HTTP']:.2f}x)" for each in timings)
        )
    seconds = interleaved({"help": lambda: command("--help")}, REPEATS)["help"]
    print(f"\n`tenfold --help`: {duration(seconds)}")


if __name__ == "__main__":
    main()

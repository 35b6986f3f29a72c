"""One job and its predictions through plain HTTP, the client and the command line.

Each way uploads the same Parquet file, runs an uncached 5-fold Ridge, and saves the predictions.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from sklearn.datasets import make_regression

from benchmarks.measuring import duration, interleaved, print_header, print_row
from harness.service import TENFOLD, Service, environment
from harness.tables import frame_of
from tenfold_client import Client

REPEATS = 5
SIZES = {"500 rows": 500, "1,000,000 predictions": 10**6}
REQUEST = {"models": [{"estimator": "Ridge"}], "cache": False}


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
    print_header("Through", *SIZES)
    for way in timings[0]:
        print_row(
            way, *(f"{duration(each[way])} ({each[way] / each['HTTP']:.2f}x)" for each in timings)
        )
    seconds = interleaved({"help": lambda: command("--help")}, REPEATS)["help"]
    print(f"\n`tenfold --help`: {duration(seconds)} (target: under 300 ms)")


if __name__ == "__main__":
    main()

"""The harness's scripts through the client, against scikit-learn at its best `n_jobs`.

python -m benchmarks.scripts [--rows N] [--postgres] [NAME ...]
"""

import argparse
import tempfile
import warnings
from contextlib import ExitStack
from statistics import geometric_mean, median

from sklearn import model_selection
from threadpoolctl import threadpool_limits

from benchmarks.measuring import duration, print_header, print_row, set_ups, timed
from harness.scripts import SCRIPTS, Size
from harness.scripts.comparing import assert_same, through_client
from harness.service import Service
from tenfold_client import Client

SLOTS = 2
WARM_UP = Size(rows=120, trees=2, folds=2)
# Each makes both sides import a library, or start their processes.
WARMING = ("titanic_logistic", "unseeded_lightgbm", "xgboost_on_houses", "catboost_regression")


def in_scikit_learn(call, n_jobs):
    with warnings.catch_warnings(action="ignore"):
        return call.run(model_selection, n_jobs=n_jobs)


def compare(build, size, client):
    """One run of each, as the service would reuse a second run's predictions."""
    calls = [build(size) for _ in range(3)]
    # As in the service and in joblib's workers. More threads would also round differently.
    with threadpool_limits(1):
        alone, expected = timed(lambda: in_scikit_learn(calls[0], 1))
    parallel, _ = timed(lambda: in_scikit_learn(calls[1], SLOTS))
    ours, (answer, reason) = timed(lambda: through_client(calls[2], client, n_jobs=SLOTS))
    try:
        assert_same(answer, expected)
    except AssertionError:
        return min(alone, parallel), ours, reason, False
    return min(alone, parallel), ours, reason, True


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=SCRIPTS)
    parser.add_argument("--rows", type=int, default=4_000)
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    size, ratios, differing = Size(arguments.rows, trees=30, folds=5), [], []
    with ExitStack() as stack:
        if arguments.postgres:
            service = stack.enter_context(set_ups(SLOTS))["Postgres"]
        else:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            service = stack.enter_context(Service(folder, SLOTS))
        client = stack.enter_context(Client(service.url, trust_env=False))
        for name in (*WARMING, "balanced_forest"):
            compare(SCRIPTS[name], WARM_UP, client)
        print_header("Script", "Runs in", "scikit-learn", "Tenfold", "Ratio", "Same to 1e-9")
        for name in arguments.names:
            theirs, ours, reason, is_same = compare(SCRIPTS[name], size, client)
            place, ratio = "the caller" if reason else "the service", theirs / ours
            times = duration(theirs), duration(ours), f"{ratio:.1f}x"
            print_row(name, place, *times, "yes" if is_same else "NO")
            ratios += [] if reason else [ratio]
            differing += [] if is_same else [name]
    if ratios:
        print(
            f"\n{len(ratios)} of {len(arguments.names)} ran in the service, at {size.rows:,} rows: "
            f"median {median(ratios):.1f}x, geometric mean {geometric_mean(ratios):.1f}x."
        )
    assert not differing, differing


if __name__ == "__main__":
    main()

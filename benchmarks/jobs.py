"""Whole jobs through HTTP, from POST to final status, beside scikit-learn at its best `n_jobs`."""

import sys
from functools import partial
from statistics import median

import numpy as np
from cvmatrix import CVMatrix

from benchmarks.measuring import duration, interleaved, print_header, print_row, set_ups
from benchmarks.workloads import WORKLOADS
from harness.tables import frame_of


def ridge_by_cvmatrix(X, y, splitter):
    matrices = CVMatrix(
        center_X=True, center_Y=True, scale_X=True, scale_Y=False, ddof=0, copy=False
    )
    matrices.fit(X, y)
    errors = []
    for _, test in splitter.split(X):
        (gram, moments), (mean, scale, level, _) = matrices.training_XTX_XTY(test)
        weights = np.linalg.solve(gram + np.eye(len(gram)), moments)
        errors.append(np.mean(((X[test] - mean) / scale @ weights + level - y[test, None]) ** 2))
    return errors


def check_agreement(service, job, expected):
    """A time counts only if every fold's score is the peer's."""
    for row, result in enumerate(job["results"]):
        folds = service.folds(job, model=result["model"])
        for metric, scores in expected.items():
            ours = [fold["scores"][metric] for fold in folds[: scores.shape[1]]]
            np.testing.assert_allclose(ours, scores[row], rtol=1e-8, atol=1e-10)


def compare(workload, services, repeats):
    X, y = workload.table()
    peers = {n_jobs: partial(workload.peer, X, y, n_jobs) for n_jobs in (1, 2)}
    expected, ours = peers[2](), {}
    for name, service in services.items():
        ours[name] = partial(service.run, workload.request(service.upload(frame_of(X, y))))
        check_agreement(service, job := ours[name](), expected)
    if "500,000" in workload.title:
        ours["cvmatrix"] = partial(ridge_by_cvmatrix, X, y, workload.cv[1])
        np.testing.assert_allclose(ours["cvmatrix"](), -expected[workload.metrics[0]][0], rtol=1e-8)

    seconds = interleaved(peers | ours, repeats)
    peer = min(seconds[1], seconds[2])
    if workload.peer_sample:
        peer *= job["progress"]["total"] / workload.peer_sample
    shown = duration(peer)
    if "cvmatrix" in seconds:
        shown += f"; `cvmatrix` {duration(seconds['cvmatrix'])}"
    ratios = (f"{duration(seconds[name])}, {peer / seconds[name]:.3g}x" for name in services)
    ends = [each for each in service.events("unit_ended") if each["kind"] == "advance"]
    finishing = duration(median(each["seconds"] for each in ends[-repeats:]))
    print_row(workload.title, shown, *ratios, finishing)


def main(words=(), repeats=3):
    """Times the workloads whose titles hold any of these words."""
    with set_ups() as services:
        print_header("Job", "scikit-learn", *services, "Last step")
        for workload in WORKLOADS:
            if not words or any(word in workload.title for word in words):
                compare(workload, services, repeats)


if __name__ == "__main__":
    main(sys.argv[1:])

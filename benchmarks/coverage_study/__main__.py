"""Prints the tables of docs/statistics.md."""

import argparse
import sys
from statistics import mode

import numpy as np
import sklearn
from threadpoolctl import threadpool_limits

from benchmarks.coverage_study import report
from benchmarks.coverage_study.cells import NULL, REPORT, TUNING
from benchmarks.coverage_study.simulate import coverage, null_comparisons


def coverage_tables(problems: dict, runs: int) -> list[str]:
    results = {}
    for problem, methods in problems.items():
        print(problem, file=sys.stderr)
        results[problem] = coverage(problem, methods, runs)
    summaries = (report.headline, report.widths, report.heavy_tails)
    return [*(summary(results) for summary in summaries), report.every_cell(results, runs)]


def null_table(runs: int) -> str:
    rows = []
    for problem, methods in NULL.items():
        print(problem, file=sys.stderr)
        for method in methods:
            for metric, pairs in null_comparisons(problem, method, runs).items():
                test = mode(pair.test for pair in pairs)
                share = f"{np.mean([pair.p_value < 0.05 for pair in pairs]):.1%}"
                rows.append([str(problem), method, metric, test, f"{len(pairs):,}", share])
    return report.table(["Problem", "Method", "Metric", "Test", "Runs", "p < 0.05"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["report", "null", "tuning"])
    parser.add_argument("--runs", type=int, default=500, help="for each cell; 10 times for null")
    options = parser.parse_args()
    tables = []
    with threadpool_limits(1), sklearn.config_context(skip_parameter_validation=True):
        if options.only != "null":
            tables += coverage_tables(TUNING if options.only == "tuning" else REPORT, options.runs)
        if options.only in (None, "null"):
            tables.append(null_table(10 * options.runs))
    print(*tables, sep="\n\n")


if __name__ == "__main__":
    main()

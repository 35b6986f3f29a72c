"""Prints the tables of README.md beside it."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import sklearn
from threadpoolctl import threadpool_limits

from benchmarks.coverage_study import cells
from harness.simulation import report
from harness.simulation.simulate import coverage, damaged, null_comparisons, winners
from tenfold.spec.scores import Comparison


def _announced(problems: Iterable) -> Iterator:
    for problem in problems:
        print(problem, file=sys.stderr)
        yield problem


def _coverage(problems: dict, runs: int) -> report.Results:
    return {each: coverage(each, problems[each], runs) for each in _announced(problems)}


def _significant(pairs: Sequence[Comparison]) -> tuple[float, float]:
    """The share under 0.05, by the main test and by the corrected t."""
    corrected = [pair.corrected_t.p_value < 0.05 for pair in pairs if pair.corrected_t]
    main = np.mean([pair.p_value < 0.05 for pair in pairs])
    return main, np.mean(corrected) if corrected else np.nan


def simulated(tuning: bool, runs: int) -> str:
    results = _coverage(cells.TUNING if tuning else cells.REPORT, runs)
    summaries = (report.headline, report.widths, report.heavy_tails)
    return "\n\n".join([*(each(results) for each in summaries), report.every_cell(results, runs)])


def real(tuning: bool, runs: int) -> str:
    return report.real_cells(_coverage(cells.REAL_TUNING if tuning else cells.REAL, runs))


def null(tuning: bool, runs: int) -> str:
    problems, rows = cells.NULL_TUNING if tuning else cells.NULL, []
    for problem in _announced(problems):
        for method in problems[problem]:
            tested = null_comparisons(problem, method, 4 * runs)
            shares = [f"`{name}` {_significant(pairs)[0]:.1%}" for name, pairs in tested.items()]
            rows.append([str(problem), method, ", ".join(shares)])
    return report.table(["Problem", "Method", "p < 0.05"], rows)


def power(_: bool, runs: int) -> str:
    rows = []
    for problem, column, noise in cells.DAMAGED_COLUMN:
        rises, pairs = zip(*damaged(problem, column, noise, 2 * runs), strict=True)
        shares = (np.mean(rises), *_significant(pairs))
        damage = f"`{column}` {'dropped' if noise is None else 'with noise'}"
        rows.append([str(problem), damage, *(f"{share:.1%}" for share in shares)])
    return report.table(["Problem", "Damage", "Rise in `rmse`", "Found", "By corrected t"], rows)


def selection(tuning: bool, runs: int) -> str:
    rows = []
    for contest in _announced(cells.CONTESTS_TUNING if tuning else cells.CONTESTS):
        by_metric, raised = winners(contest, runs // 2)
        shown = [
            f"`{name}` {np.mean(own.errors):+.3f} to {np.mean(selected.errors):+.3f}, "
            f"{np.mean(own.covered):.0%} to {np.mean(selected.covered):.0%}"
            for name, (own, selected) in by_metric.items()
        ]
        rows.append([str(contest), contest.method, *shown, f"{raised:.0%}"])
    return report.table(["Models", "Method", "First metric", "Second", "Third", "Finding"], rows)


PARTS: dict[str, Callable[[bool, int], str]] = {
    part.__name__: part for part in (simulated, real, null, power, selection)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--tuning", action="store_true", help="the problems that set the constants")
    parser.add_argument("--runs", type=int, default=500, help="for each cell of coverage")
    options = parser.parse_args()
    with threadpool_limits(1), sklearn.config_context(skip_parameter_validation=True):
        for name in options.only:
            print(PARTS[name](options.tuning, options.runs), end="\n\n", flush=True)


if __name__ == "__main__":
    main()

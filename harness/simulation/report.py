"""The study's results as Markdown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from scipy.special import bdtr

from harness.simulation.methods import K_FOLD, metrics_of
from harness.simulation.problems import Problem
from harness.simulation.simulate import Cell

Results = Mapping[Problem, Mapping[str, Mapping[str, Cell]]]
FLOOR = 0.93


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def is_short(cell: Cell) -> bool:
    """Significantly under the floor, by a one-sided binomial test at 5%."""
    return bdtr(sum(cell.covered), len(cell.covered), FLOOR) < 0.05


def _cells(results: Results, heavy: bool) -> Iterator[tuple[Problem, str, str, Cell]]:
    for problem, methods in results.items():
        if problem.is_heavy_tailed == heavy:
            for method, cells in methods.items():
                yield from (
                    (problem, method, name, cell) for name, cell in cells.items() if cell.covered
                )


def _mean_coverage(cells: Iterable[Cell]) -> str:
    return f"{np.mean([np.mean(cell.covered) for cell in cells]):.1%}"


def _against_corrected_t(cell: Cell) -> tuple[float, float]:
    """Our mean width over the corrected t's, and its coverage."""
    ours, theirs, covered = np.mean(cell.against_corrected_t, axis=0)
    return ours / theirs, covered


def headline(results: Results) -> str:
    light = [cell for *_, cell in _cells(results, heavy=False)]
    heavy = [cell for *_, cell in _cells(results, heavy=True)]
    figures = {
        f"Mean coverage, all {len(light + heavy)} cells": _mean_coverage(light + heavy),
        f"Mean coverage, {len(light)} light-tailed cells": _mean_coverage(light),
        f"Mean coverage, {len(heavy)} heavy-tailed cells": _mean_coverage(heavy),
        "Lowest light-tailed cell": f"{min(np.mean(cell.covered) for cell in light):.1%}",
        f"Light-tailed cells significantly under {FLOOR:.0%}": str(sum(map(is_short, light))),
    }
    return table(["Figure", "Result"], figures.items())


def widths(results: Results) -> str:
    def row(name: str, methods: Sequence[str]) -> list[str]:
        cells = [cell for _, method, _, cell in _cells(results, False) if method in methods]
        ratio, covered = np.mean([_against_corrected_t(cell) for cell in cells], axis=0)
        return [name, str(len(cells)), f"{ratio:.2f}", _mean_coverage(cells), f"{covered:.1%}"]

    header = ["Light tails", "Cells", "Width over corrected t's", "Our coverage", "Its coverage"]
    return table(header, [*(row(each, [each]) for each in K_FOLD), row("All k-fold", K_FOLD)])


def heavy_tails(results: Results) -> str:
    def row(name: str, cells: Sequence[Cell]) -> list[str]:
        ratio, covered = np.mean([_against_corrected_t(cell) for cell in cells], axis=0)
        found = np.mean([np.mean(cell.with_caveat) for cell in cells])
        return [name, _mean_coverage(cells), f"{covered:.1%}", f"{ratio:.2f}", f"{found:.1%}"]

    by_problem: dict[str, list[Cell]] = {}
    for heavy in (True, False):
        for problem, method, metric, cell in _cells(results, heavy):
            if metric == "mse" and method in K_FOLD:
                by_problem.setdefault(str(problem) if heavy else "Normal noise", []).append(cell)
    header = [
        "`mse` under k-fold",
        "Our coverage",
        "Corrected t's",
        "Width ratio",
        "With a caveat",
    ]
    return table(header, [row(name, cells) for name, cells in by_problem.items()])


def every_cell(results: Results, runs: int) -> str:
    """One table for each set of metrics."""

    def shown(cell: Cell | None) -> str:
        if cell is None or not cell.covered:
            return "refused" if cell is None else "no interval"
        percent = f"{100 * np.mean(cell.covered):.1f}"
        count = f" ({len(cell.covered)})" if len(cell.covered) < runs else ""
        return (f"**{percent}**" if is_short(cell) else percent) + count

    tables: dict[tuple[str, ...], list[list[str]]] = {}
    for problem, methods in results.items():
        metrics = tuple(metrics_of(problem))
        tables.setdefault(metrics, []).extend(
            [str(problem), method, *(shown(cells.get(metric)) for metric in metrics)]
            for method, cells in methods.items()
        )
    return "\n\n".join(table(["Problem", "Method", *names], rows) for names, rows in tables.items())


def real_cells(results: Results) -> str:
    """Coverage, and in brackets how often the interval has a caveat, if ever."""

    def shown(name: str, cell: Cell) -> str:
        caveats = f" ({np.mean(cell.with_caveat):.0%})" if any(cell.with_caveat) else ""
        return f"`{name}` {np.mean(cell.covered):.1%}{caveats}"

    rows = [
        [str(problem), *(shown(*each) for each in cells.items())]
        for problem, methods in results.items()
        for cells in methods.values()
    ]
    return table(["Population", "First metric", "Second", "Third"], rows)

"""python -m benchmarks.findings_study [tune|report]: prints the tables of docs/findings.md."""

import argparse

import numpy as np

from benchmarks.findings_study.faults import FAULTS
from benchmarks.findings_study.tables import load_tables


def outcomes(fault, code, tables):
    """For each table that can take the fault, whether the finding named it."""
    for seed, table in enumerate(tables):
        if planted := fault(table, np.random.default_rng(seed)):
            faulty, column = planted
            columns = faulty.findings().get(code)
            yield table.name, columns is not None and column in (None, *columns)


def print_planted(tables, verbose):
    print("| Finding | Planted fault | Found |\n|---|---|---|")
    everything = []
    for code, faults in FAULTS.items():
        for fault in faults:
            found = dict(outcomes(fault, code, tables))
            everything += found.values()
            missed = [name for name in found if not found[name] and verbose]
            title = fault.__name__.replace("_", " ")
            print(f"| `{code}` | {title} | {sum(found.values())} of {len(found)} |", *missed)
    print(f"| All | | {sum(everything):,} of {len(everything):,} ({np.mean(everything):.1%}) |\n")


def print_clean(tables, verbose):
    findings = {table.name: table.findings() for table in tables}
    print(f"| Finding | Of {len(tables)} tables as they are |\n|---|---|")
    for code in FAULTS:
        raised = {name: found[code] for name, found in findings.items() if code in found}
        shown = [f"{name}:{columns[0]}" for name, columns in raised.items() if columns and verbose]
        print(f"| `{code}` | {len(raised)} |", *shown)
    alarmed = [name for name, found in findings.items() if {"target_leak", "id_column"} & {*found}]
    print(f"\nFalse alarms of a leak or an id: {len(alarmed)} ({', '.join(alarmed)})")
    for has_entity, kind in ((True, "with"), (False, "without")):
        names = [table.name for table in tables if bool(table.entity) == has_entity]
        raised = sum("possible_groups" in findings[name] for name in names)
        print(f"possible_groups on tables {kind} a labelled entity: {raised} of {len(names)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("use", nargs="?", choices=["tune", "report"], default="report")
    parser.add_argument("--verbose", action="store_true", help="name the tables behind each count")
    options = parser.parse_args()
    tables = load_tables(options.use)
    print_planted(tables, options.verbose)
    print_clean(tables, options.verbose)

"""python -m benchmarks.findings_study [tune|report]: prints the tables of README.md beside it."""

import argparse

import numpy as np

from harness.planted.faults import FAULTS
from harness.planted.leaks import LEAKS
from harness.planted.tables import leaking_and_honest, load_tables
from tenfold.spec.cv import KFold

UNSHUFFLED = KFold(method="kfold", shuffle=False)


def outcomes(fault, code, tables):
    """For each table that can take the fault, whether the finding named it."""
    for seed, table in enumerate(tables):
        if planted := fault(table, np.random.default_rng(seed)):
            faulty, column = planted
            columns = faulty.findings().get(code)
            yield table.name, columns is not None and column in (None, *columns)


def print_row(title, found, verbose):
    missed = [name for name in found if not found[name] and verbose]
    print(f"| {title} | {sum(found.values())} of {len(found)} |", *missed)


def print_leaks(leaking, honest):
    blamed = {table.name: table.findings().get("target_leak", []) for table in leaking}
    missed = [table.name for table in leaking if not {*table.leaks} & {*blamed[table.name]}]
    print(f"Real leaks found: {len(leaking) - len(missed)} of {len(leaking)}. Missed:", *missed)
    alarms = [(table, named) for table in honest if (named := table.findings().get("target_leak"))]
    print(f"Alarms on tables labelled honest: {len(alarms)} of {len(honest)}")
    for table, named in alarms:
        print(f"  {table.name}, {table.y.name}:", *named)


def print_planted(faults_by_code, tables, verbose):
    print("\n| Finding | Planted fault | Found |\n|---|---|---|")
    for code, faults in faults_by_code.items():
        for fault in faults:
            title = f"`{code}` | {fault.__name__.replace('_', ' ')}"
            print_row(title, dict(outcomes(fault, code, tables)), verbose)


def print_sorted(tables):
    def is_raised(table):
        return "sorted_rows" in table.findings(UNSHUFFLED)

    rng = np.random.default_rng(0)
    orders = {
        "sorted by target": lambda table: np.argsort(table.y.to_numpy()),
        "as published": lambda table: np.arange(len(table.y)),
        "shuffled": lambda table: rng.permutation(len(table.y)),
    }
    for title, order in orders.items():
        raised = {table.name: is_raised(table.take(order(table))) for table in tables}
        print_row(f"`sorted_rows` | unshuffled folds, rows {title}", raised, False)


def print_clean(tables, verbose):
    findings = {table.name: table.findings() for table in tables}
    print(f"\n| Finding | Of {len(tables)} tables as they are |\n|---|---|")
    for code in FAULTS:
        raised = {name: found[code] for name, found in findings.items() if code in found}
        shown = [f"{name}:{columns[0]}" for name, columns in raised.items() if columns and verbose]
        print(f"| `{code}` | {len(raised)} |", *shown)
    for has_entity, kind in ((True, "with"), (False, "without")):
        names = [table.name for table in tables if bool(table.entity) == has_entity]
        raised = sum("possible_groups" in findings[name] for name in names)
        print(f"possible_groups on tables {kind} a labelled entity: {raised} of {len(names)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("use", nargs="?", choices=["tune", "report"], default="report")
    parser.add_argument("--verbose", action="store_true", help="name the tables behind each count")
    options = parser.parse_args()
    leaking, honest = leaking_and_honest(options.use)
    print_leaks(leaking, honest)
    print_planted({"target_leak": LEAKS}, honest, options.verbose)
    drawn = load_tables(options.use)
    print_planted(FAULTS, drawn, options.verbose)
    print_sorted(drawn)
    print_clean(drawn, options.verbose)

"""Who gives way when the API's tables need too much. chaos/ tries it with real processes."""

import pytest

from tenfold.settings import Settings
from tenfold_workers.table_processes import TableProcesses, _TableProcess


@pytest.mark.parametrize(
    ("grown", "favoured", "stopped"),
    [
        ([100], None, []),
        ([101], None, [0]),
        ([50, 50], None, []),
        ([70, 40, 1], None, [0]),
        ([70, 40, 1], 0, [1]),
        ([101], 0, [0]),
    ],
)
def test_the_largest_gives_way_unless_it_has_already(grown, favoured, stopped):
    settings = Settings(read_memory_bytes=100)
    pool = TableProcesses(settings)
    processes = [_TableProcess(settings, pool._must_stop) for _ in grown]
    for process, size in zip(processes, grown, strict=True):
        process.grown = size
    pool._busy, pool._favoured = set(processes), None if favoured is None else processes[favoured]
    assert [at for at, each in enumerate(processes) if each._is_too_much(grown[at])] == stopped

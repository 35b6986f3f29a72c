from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_import_linter_sees_every_test_and_benchmark():
    """It passes over a folder without `__init__.py`, whatever that folder imports."""
    files = (file for top in ("tests", "benchmarks") for file in (ROOT / top).rglob("*.py"))
    assert [file for file in files if not file.with_name("__init__.py").exists()] == []

from itertools import count

import pytest

from harness.in_process import in_process


@pytest.fixture
def analyse(tmp_path):
    """Runs a job with one analysis on a table whose target is `y`. Returns the report."""
    numbers = count()
    with in_process(home=tmp_path / "home", allowed_uris=[str(tmp_path)]) as runner:

        def analyse(key, table, model, options=None, roles=None, **request):
            table.to_parquet(path := tmp_path / f"{next(numbers)}.parquet")
            analyse.job = runner.run(
                dataset={"uri": str(path), "target": "y", **(roles or {})},
                models=model if isinstance(model, list) else [model],
                analyses={key: options or {}},
                **{"cv": {"method": "kfold", "n_splits": 4}} | request,
            )
            assert analyse.job.status == "succeeded", analyse.job.error
            return analyse.job.analyses[key]

        yield analyse

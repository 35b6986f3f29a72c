from harness.in_process import in_process
from harness.jobs import noisy_table
from tenfold.evaluation.analyses import base
from tenfold.execution import opened


def test_a_job_ranks_its_models_and_hashes_its_folds_once(tmp_path, monkeypatch):
    calls = []
    for module, name in ((base, "best_model"), (opened, "pack_folds")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, n=name, f=real: calls.append(n) or f(*a))
    noisy_table().to_csv(path := tmp_path / "t.csv", index=False)
    with in_process(home=tmp_path / "home", allowed_uris=str(tmp_path)) as service:
        job = service.run(
            dataset={"uri": path.as_uri(), "target": "y"},
            models=[{"estimator": "DummyRegressor", "name": "worse"}, {"estimator": "Ridge"}],
            cv={"n_splits": 2, "final_test_size": 0.2},
            analyses={"importance": {}},
        )
    assert job.final_test.model == job.analyses["importance"]["model"] == "Ridge"
    assert sorted(calls) == ["best_model", "pack_folds", "pack_folds"]  # Folds and final test.

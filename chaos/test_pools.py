"""Real workers that differ, and sources that stall."""

from threading import Event

import pytest

from harness.jobs import QUICK, noisy_table
from harness.servers import wait_for
from harness.trials import FOLDS, Trial, with_faulty_plugin
from harness.webserver import web_server


def start_worker(service, env, **settings):
    """Only the worker gets `env`, so the API has none of what that adds."""
    usual, service.extra_env = service.extra_env, env
    try:
        return service.start_worker(slots=1, **settings)
    finally:
        service.extra_env = usual


def plugin_at(version, folder):
    """The plugin `Faulty`, installed under another version number."""
    env = with_faulty_plugin(folder)["env"]
    (info := folder / version / f"faulty-{version}.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: faulty\nVersion: {version}\n")
    points = "[tenfold.estimators]\nFaulty = faulty_estimator:Faulty\n"
    (info / "entry_points.txt").write_text(points)
    return env | {"PYTHONPATH": f"{info.parent}:{env['PYTHONPATH']}"}


def test_a_team_runs_its_own_estimator_through_an_upgrade(start_service, servers, tmp_path):
    service = start_service(**servers, slots=0, lease_seconds=3)
    envs = {version: plugin_at(version, tmp_path) for version in ("2.0", "3.0")}
    workers = {version: start_worker(service, env, pool="team") for version, env in envs.items()}
    service.extra_env = envs["2.0"]  # Where a trial finds the log of fits.

    def ran_on(fits):
        pids = {int(pid) for _, pid in fits}
        return [v for v, each in workers.items() if pids & {p.pid for p in each.fit_processes()}]

    catalog = service.http.get("/v1/catalog").json()
    assert "Faulty" not in {each["name"] for each in catalog["estimators"]}
    [pool] = catalog["pools"]
    assert {each["versions"]["faulty"] for each in pool["installations"]} == set(workers)
    request = service.request(noisy_table(), models=[{"estimator": "Faulty"}])
    assert service.refusal(request)["code"] == "unknown_estimator"
    wrong = request | {"pool": "team", "models": [{"estimator": "Faulty", "params": {"no": 1}}]}
    assert service.run(wrong, "failed")["error"]["errors"][0]["pointer"] == "/models/0/params/no"
    gated = request | {"pool": "team", "gate": [{"metric": "r2", "not_worse_than": "f" * 32}]}
    assert service.refusal(gated)["code"] == "unknown_reference"

    for trial in [Trial(service, seconds=0.21, pool="team") for _ in range(3)]:
        trial.check()
        assert ran_on(trial.fits()) == [service.job(trial.id)["versions"]["faulty"]]

    trial = Trial(service, seconds=0.5, pool="team")
    wait_for(lambda: service.job(trial.id)["progress"]["done"] >= 2)
    workers.pop(service.job(trial.id)["versions"]["faulty"]).kill()
    before = len(trial.fits())
    wait_for(lambda: "faulty==" in (service.job(trial.id)["waiting_for"] or ""))
    trial.check()
    assert len(trial.fits()) - before == FOLDS
    assert ran_on(trial.fits()[before:]) == [service.job(trial.id)["versions"]["faulty"]]


def test_a_booster_that_cannot_load_is_left_to_other_workers(start_service, servers, tmp_path):
    pytest.importorskip("lightgbm")
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1 is missing')")
    service = start_service(**servers, slots=1, env={"PYTHONPATH": str(tmp_path)})
    catalog = service.http.get("/v1/catalog").json()
    assert "LGBMRegressor" not in {each["name"] for each in catalog["estimators"]}
    assert "libgomp" in catalog["pools"][0]["installations"][0]["unavailable"]["LGBMRegressor"]
    model = {"estimator": "LGBMRegressor", "params": {"n_estimators": 3}}
    request = service.request(noisy_table(), models=[model], cache=False)
    assert service.refusal(request)["code"] == "estimator_not_installed"
    start_worker(service, {})
    for job in [service.submit(request) for _ in range(10)]:
        service.wait(job)


def test_stalled_sources_hold_no_slot(start_service):
    resume = Event()

    class Stalling:
        def __iter__(self):
            resume.wait(100)
            yield noisy_table().to_csv(index=False).encode()

    with web_server() as web:
        service = start_service(allowed_uris=web.url)
        dataset = {"uri": web.put("/slow.csv", Stalling()), "target": "y"}
        try:
            stalled = [service.submit({"dataset": dataset, "models": [QUICK]}) for _ in range(3)]
            wait_for(lambda: len(web.asked) >= 2)
            service.evaluate(noisy_table(), models=[QUICK])
            wait_for(lambda: "still being read" in (service.job(stalled[0])["waiting_for"] or ""))
        finally:
            resume.set()
        for job in stalled:
            service.wait(job)

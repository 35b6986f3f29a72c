from prometheus_client.parser import text_string_to_metric_families

from harness.jobs import ENDLESS, QUICK, noisy_table
from harness.servers import wait_for
from tenfold.db.database import Database
from tenfold.queue import counters
from tenfold.settings import Settings
from tenfold_migrations import migrate


def test_counters_exist_before_their_first_event(tmp_path):
    migrate(database := Database(Settings(home=tmp_path)))
    totals = counters.read(database).totals
    database.engine.dispose()
    assert totals["jobs_ended"] == {"succeeded": 0, "failed": 0, "cancelled": 0}
    assert totals["retries"]["worker_lost"] == totals["gates_failed"][""] == 0


def test_only_a_failed_gate_is_counted(embedded):
    def failed_gates():
        families = text_string_to_metric_families(embedded.http.get("/metrics").text)
        [family] = [each for each in families if each.name == "tenfold_gates_failed"]
        return family.samples[0].value

    before = failed_gates()
    for most, counted in ((1e9, 0), (0, 1)):
        gate = [{"metric": "rmse", "max": most}]
        embedded.evaluate(noisy_table(), models=[QUICK], metrics=["rmse"], gate=gate)
        assert failed_gates() == before + counted


def test_a_pools_units(embedded):
    def count():
        return counters.read(embedded.database).pool_units["default"]

    job = embedded.submit(embedded.request(noisy_table(), models=[ENDLESS]))
    assert count() > 0
    assert 'tenfold_pool_units{pool="default"}' in embedded.http.get("/metrics").text
    embedded.http.delete(f"/v1/jobs/{job}")
    wait_for(lambda: count() == 0)

from harness import chaos


def test_a_short_run_deals_every_fault_and_changes_nothing(needs_servers, tmp_path):
    verdict, dealt, _ = chaos.run(tmp_path, jobs=len(chaos.FAULTS), seed=1, jobs_per_fault=1)
    assert set(dealt) == set(chaos.FAULTS)
    assert verdict == {"lost": 0, "doubled": 0, "different": 0}

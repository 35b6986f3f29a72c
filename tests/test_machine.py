import psutil
import pytest

from tenfold import machine
from tenfold.settings import Settings
from tenfold_workers.fit_process import FitProcess

MIB = 1 << 20
V2 = {
    "cpu.max": "50000 100000",
    "memory.max": 100 * MIB,
    "memory.current": 99 * MIB,
    "memory.stat": f"anon {95 * MIB}\nactive_file {MIB}\ninactive_file {3 * MIB}",
}
V1 = {
    "cpu/cpu.cfs_quota_us": 50000,
    "cpu/cpu.cfs_period_us": 100000,
    "memory/memory.limit_in_bytes": 100 * MIB,
    "memory/memory.usage_in_bytes": 99 * MIB,
    "memory/memory.stat": f"total_active_file {MIB}\ntotal_inactive_file {3 * MIB}",
}
V2_PARENT = {f"pod/{name}": text for name, text in V2.items()}
V2_PARENT |= {"pod/app/cpu.max": "max 100000", "pod/app/memory.max": "max"}


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    def enter(membership, files):
        for name, text in {**files, "membership": membership}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        machine._memory_limits.cache_clear()

    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    yield enter
    machine._memory_limits.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", V2),
        ("0::/pod/app", V2_PARENT),
        ("4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/", V1),
    ],
)
def test_limits_are_followed(cgroup, membership, files):
    cgroup(membership, files)
    assert (machine.usable_cores(), machine.usable_memory()) == (1, 100 * MIB)
    assert machine.memory_fullness() == pytest.approx(0.95)


def test_without_limits_the_host_counts(cgroup):
    unlimited = {"cpu/cpu.cfs_quota_us": -1, "memory/memory.limit_in_bytes": 2**63 - 4096}
    cgroup("4:memory:/\n1:cpu:/", V1 | unlimited)
    assert (machine.usable_cores(), machine.usable_memory()) == (64, psutil.virtual_memory().total)


def test_slots_and_the_fits_guard_follow_a_limit_on_memory_alone(cgroup):
    files = {"memory.max": 2048 * MIB, "memory.current": 2000 * MIB, "memory.stat": "anon 1"}
    cgroup("0::/", files)
    assert machine.default_slots() == 4
    process = FitProcess(Settings(), slots=3)
    assert [process._is_too_much(used * MIB) for used in (500, 600)] == [False, True]

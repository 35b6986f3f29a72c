"""What the benchmarks share: both set-ups, interleaved timings, and Markdown tables."""

import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from harness.servers import Postgres, Redis
from harness.service import Service


@contextmanager
def set_ups(slots=2, **settings):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        urls = {"database_url": postgres.url(), "broker_url": redis.url()}
        yield {
            "Postgres": stack.enter_context(Service(folder / "a", slots, **urls, **settings)),
            "Embedded": stack.enter_context(Service(folder / "b", slots, **settings)),
        }


def timed(action):
    started = time.perf_counter()
    answer = action()
    return time.perf_counter() - started, answer


def interleaved(actions, repeats):
    """Each action's median seconds, taking turns so that a slow spell falls on all alike."""
    rounds = [{name: timed(action)[0] for name, action in actions.items()} for _ in range(repeats)]
    return {name: median(each[name] for each in rounds) for name in actions}


def duration(seconds):
    return f"{seconds:.2f} s" if round(seconds, 3) >= 1 else f"{seconds * 1000:.3g} ms"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|---" * len(names) + "|")

"""Runs the named benchmarks, or all of them. Each prints Markdown tables."""

import subprocess
import sys

ALL = [
    *("drop_in", "scripts", "jobs", "race", "analyses", "scaling", "slots", "load"),
    *("reading", "typed_reading", "interfaces", "pages", "history"),
]

for name in sys.argv[1:] or ALL:
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)

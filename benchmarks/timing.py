"""What the benchmarks share. Importing it also makes the tests' plain versions importable."""

import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))


def seconds(work, repeats=1):
    """Return the median time of some runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return sorted(times)[len(times) // 2]


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print(
        f"| {' | '.join(f'{c:.3g}' if isinstance(c, float) else str(c) for c in cells)} |",
        flush=True,
    )

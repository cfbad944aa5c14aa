"""What the benchmarks share: the regions, a stopwatch and the table of results."""

import os
import time
from pathlib import Path

import luti_sim

ROOT = Path(__file__).parent.parent


def real_scenario(name):
    if "LUTI_SIM_DATA" not in os.environ:
        raise SystemExit("The benchmarks need the real data: set LUTI_SIM_DATA.")
    os.environ.setdefault("LUTI_SIM_CACHE", str(Path(os.environ["LUTI_SIM_DATA"], "brussels")))
    return luti_sim.load_scenario(ROOT / "scenarios" / f"{name}.yaml")


def best_of(repeats, work):
    """The shortest time in seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def show(job, ours, peer="", theirs=None):
    against = f"{peer} | {duration(theirs)} | {theirs / ours:,.0f}x" if theirs else " | | "
    print(f"| {job} | {duration(ours)} | {against} |", flush=True)

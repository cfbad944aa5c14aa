"""Time and peak memory on synthetic clustered points: Ripley's L beside pointpats, and the whole `points` command.

Each job runs in a process of its own, so its peak is its own, imports included. Needs Linux or macOS.
"""

import multiprocessing
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import shapely
from timing import best_of, show

import luti_sim
from luti_sim.spatial.ripley import even_radii, ripley
from luti_sim.spatial.window import Window

SIDE = 20_000
LIMIT_MB = 2_000


def clustered(count):
    random = np.random.default_rng(0)
    parents = random.uniform(0, SIDE, (100, 2))
    return (parents[random.integers(100, size=count)] + random.normal(0, 300, (count, 2))) % SIDE


def ours(count, simulations):
    xy, window = clustered(count), Window(shapely.box(0, 0, SIDE, SIDE))
    return best_of(2, lambda: ripley(xy, window, even_radii(window), simulations=simulations))[0]


def theirs(count):
    import pointpats

    xy, radii = clustered(count), even_radii(Window(shapely.box(0, 0, SIDE, SIDE)))
    return best_of(2, lambda: pointpats.l(xy, support=radii))[0]


def command(count):
    table = pd.DataFrame(clustered(count), columns=["x", "y"])
    table["km"] = np.hypot(table["x"], table["y"]) / 1000
    settings = {"points": {"file": table, "x": "x", "y": "y"}, "variables": {"km": {"column": "km"}}, "terms": "km"}
    with tempfile.TemporaryDirectory() as out:
        return best_of(1, lambda: luti_sim.points(settings, out, quiet=True))[0]


def with_peak(job, *arguments):
    seconds = job(*arguments)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def alone(job, *arguments):
    """Seconds and peak megabytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(with_peak, job, *arguments).result()


def main():
    (seconds, peak), (peer, peer_peak) = alone(ours, 5_000, 0), alone(theirs, 5_000)
    show(f"Ripley's L, 5,000 points, {peak:,.0f} MB", seconds, f"pointpats, uncorrected, {peer_peak:,.0f} MB", peer)
    seconds, peak = alone(ours, 100_000, 99)
    show(f"Ripley's L and 99 random patterns, 100,000 points, {peak:,.0f} MB", seconds)
    if peak > LIMIT_MB:
        raise SystemExit(f"Ripley's L took more than {LIMIT_MB:,} MB.")
    seconds, peak = alone(command, 100_000)
    show(f"The whole points command, 100,000 points, {peak:,.0f} MB", seconds)


if __name__ == "__main__":
    main()

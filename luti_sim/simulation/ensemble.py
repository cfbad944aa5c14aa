"""Replications of one level, in blocks on worker threads."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeAlias

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from luti_sim.arrays import core_count
from luti_sim.simulation.history import Ensemble
from luti_sim.simulation.loop import Block, Simulator
from luti_sim.simulation.streams import Stream
from luti_sim.simulation.traffic import Traffic

BLOCK = 25  # fixed, so that every sum is taken in the same order whatever the number of workers

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being done, how much of it is done, and how much there is."""


def run_ensembles(
    simulator: Simulator,
    replications: int,
    seed: int,
    *,
    expected: bool = False,
    traffic: Traffic | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> tuple[dict[str, Ensemble], list[pd.DataFrame]]:
    """Each kind of agent's ensemble. With the base year's `traffic`, each replication has its own, and its figures."""
    size = 1 if traffic else BLOCK
    blocks = [range(start, min(start + size, replications)) for start in range(0, replications, size)]
    steps = len(blocks) * (len(simulator.scenario.years) - 1)
    done, stop = iter(range(1, steps + 1)), threading.Event()

    def tick() -> None:
        if stop.is_set():
            raise CancelledError
        if progress:
            progress(f"{simulator.scenario.name}: {simulator.level.name}", next(done), steps)

    def run_block(rows: range) -> Block:
        return simulator.run(Stream(seed, rows, expected), traffic and traffic.restarted(), tick)

    gains, travel = np.zeros(replications), []
    ensembles = {
        name: Ensemble(*plan.empty_records(replications, expected=expected), gains)
        for name, plan in simulator.plans.items()
    }
    with threadpool_limits(1), ThreadPoolExecutor(workers or core_count()) as pool:
        try:
            for rows, block in zip(blocks, pool.map(run_block, blocks), strict=True):
                gains[rows.start : rows.stop] = block.gains
                travel += [] if block.travel is None else [block.travel]
                for name, ensemble in ensembles.items():
                    ensemble.history.fill(rows, block.histories[name])
                    ensemble.means.add(block.sums[name])
        finally:
            stop.set()  # after an error or Ctrl-C, the other blocks end within a year
    for ensemble in ensembles.values():
        ensemble.means.divide(replications)
    return ensembles, travel

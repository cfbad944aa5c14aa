"""Replications of each level, in blocks on worker threads."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from luti_sim.arrays import Floats, core_count
from luti_sim.models.diagnostics import loop_gains
from luti_sim.models.location import LocationModel
from luti_sim.region.levels import Level
from luti_sim.simulation.history import History, Means
from luti_sim.simulation.loop import Simulator
from luti_sim.simulation.streams import Stream

BLOCK = 25  # fixed, so that every sum is taken in the same order whatever the number of workers
Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being done, how much of it is done, and how much there is."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    history: History
    means: Means
    gains: Floats
    """Each replication's feedback gain."""


def draw_coefficients(model: LocationModel, stream: Stream) -> list[Floats]:
    """Each replication's coefficients, from the zone-robust distribution of the estimates."""
    uncertain = model.geography.scenario.spec.uncertainty.coefficients and not stream.expected
    blocks = []
    for fitted in model.models:
        beta = np.tile(fitted.beta, (len(stream.replications), 1))
        if uncertain and fitted.fit:
            variances, axes = np.linalg.eigh(fitted.covariance)
            root = (axes * np.sqrt(variances.clip(0))) @ axes.T
            for row, replication in zip(beta, stream.replications, strict=True):
                row += root @ stream.generator(replication, "coefficients", fitted.segment).standard_normal(len(row))
        blocks.append(beta)
    return blocks


def expected_jobs(model: LocationModel, level: Level | None = None) -> Floats:
    """Expected jobs by year, segment and zone."""
    simulator = Simulator(model, level)
    history = simulator.empty_history(1, expected=True)
    simulator.run(Stream(0, range(1), expected=True), model.calibrate(model.estimates()), history, lambda: None)
    return history.jobs[0]


def run_ensemble(
    simulator: Simulator,
    replications: int,
    seed: int,
    *,
    expected: bool = False,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Ensemble:
    model = simulator.model
    history = simulator.empty_history(replications, expected=expected)
    blocks = [range(start, min(start + BLOCK, replications)) for start in range(0, replications, BLOCK)]
    steps = len(blocks) * (len(simulator.scenario.years) - 1)
    done, stop = iter(range(1, steps + 1)), threading.Event()

    def tick() -> None:
        if stop.is_set():
            raise CancelledError
        if progress:
            progress(f"{simulator.scenario.name}: {simulator.level.name}", next(done), steps)

    def run_block(block: range) -> tuple[Means, Floats]:
        stream = Stream(seed, block, expected)
        calibration = model.calibrate(draw_coefficients(model, stream))
        return simulator.run(stream, calibration, history, tick), loop_gains(model, calibration)

    with threadpool_limits(1), ThreadPoolExecutor(workers or core_count()) as pool:
        try:
            sums, gains = zip(*pool.map(run_block, blocks), strict=True)
        finally:
            stop.set()  # after an error or Ctrl-C, the other blocks end within a year
    means = (np.sum([getattr(part, field.name) for part in sums], axis=0) / replications for field in fields(Means))
    return Ensemble(history, Means(*means), np.concatenate(gains))

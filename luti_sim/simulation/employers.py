"""Employers that events open and close."""

import numpy as np

from luti_sim.arrays import Floats
from luti_sim.region.levels import Level
from luti_sim.scenario.timeline import EmployerEvent
from luti_sim.simulation.state import State


def apply_employer(state: State, event: EmployerEvent, level: Level, base_jobs: Floats, *, expected: bool) -> None:
    """An opening anchors its jobs. A closure takes anchored jobs first, and never more than its zones hold."""
    change = level.sum(event.jobs)
    anchored, mobile = state.anchored[event.segment], state.mobile[:, event.segment]
    from_anchored = np.maximum(change, -anchored)
    anchored += from_anchored
    # A coarse zone loses no more than the targeted part of it would hold, by that part's base-year share.
    within_reach = mobile * level.mean(event.zones.astype(float), base_jobs[event.segment]).clip(0, 1)
    mobile -= np.minimum(from_anchored - change, within_reach if expected else np.round(within_reach))

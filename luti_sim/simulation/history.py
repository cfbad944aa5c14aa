"""What a simulation at one level leaves behind."""

from dataclasses import dataclass

import numpy as np

from luti_sim.arrays import Floats

PER_REPLICATION = ("jobs", "moved_out", "closed", "events")
REGIONAL = ("unplaced", "logsum", "feedback")


@dataclass(frozen=True, eq=False)
class Means:
    """What is kept only as a mean over replications. The first axis is the year, from the base year on."""

    new: Floats
    """By segment and zone."""
    capacity: Floats
    full: Floats
    """The share of replications in which each zone ended the year with no room."""
    utility: Floats
    """By (segment, term) and zone: the term's change since the base year, less that of the region's mean chooser."""


@dataclass(frozen=True, eq=False)
class History:
    """Arrays by replication, year (the base year first), segment and zone."""

    jobs: np.ndarray
    moved_out: np.ndarray
    closed: np.ndarray
    events: np.ndarray
    unplaced: Floats
    """By control area instead of zone."""
    logsum: Floats
    """By replication, year and segment."""
    feedback: Floats
    """The part of the logsum that is due to where the jobs have moved since the base year."""

    @classmethod
    def empty(cls, shape: tuple[int, ...], areas: int, *, expected: bool) -> "History":
        counts = {kind: np.zeros(shape, dtype=float if expected else np.int32) for kind in PER_REPLICATION}
        logsums = {"logsum": np.zeros(shape[:3]), "feedback": np.zeros(shape[:3])}
        return cls(**counts, **logsums, unplaced=np.zeros((*shape[:3], areas)))

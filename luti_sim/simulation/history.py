"""What a simulation at one level leaves behind."""

from dataclasses import dataclass

import numpy as np

from luti_sim.arrays import Floats

PER_REPLICATION = ("jobs", "moved_out", "closed", "events")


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

    @classmethod
    def empty(cls, shape: tuple[int, ...], areas: int, *, expected: bool) -> "History":
        counts = [np.zeros(shape, dtype=float if expected else np.int32) for _ in PER_REPLICATION]
        return cls(counts[0], counts[1], counts[2], counts[3], np.zeros((*shape[:3], areas)), np.zeros(shape[:3]))

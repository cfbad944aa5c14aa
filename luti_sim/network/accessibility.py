"""Accessibility indices. Each is a weighted sum of opportunities, so each is one matrix product a year."""

from dataclasses import dataclass

import numpy as np

from luti_sim.arrays import Floats, ratio


@dataclass(frozen=True, eq=False)
class Index:
    """An index for one travel time matrix, ready for any number of opportunity vectors."""

    weights: Floats
    """What an opportunity in each zone (column) counts for in each zone (row)."""
    own_zone: bool
    mean: bool = False

    def __call__(self, opportunities: Floats) -> Floats:
        """The index of each zone. The last axis of `opportunities` is the zone."""
        sums = opportunities @ self.weights.T
        if not self.mean:
            return sums
        counted = opportunities.sum(axis=-1, keepdims=True) - (0 if self.own_zone else opportunities)
        if (counted > 0).all():
            return sums / counted
        # With no opportunity elsewhere, every other zone counts alike.
        plain = self.weights.sum(axis=1) / max(len(self.weights) - (not self.own_zone), 1)
        return np.where(counted > 0, ratio(sums, counted), plain)


def weighted_sum(weights: Floats, *, own_zone: bool, mean: bool = False) -> Index:
    weights = weights.astype(float)
    if not own_zone:
        np.fill_diagonal(weights, 0)
    return Index(weights, own_zone, mean)


def shimbel(minutes: Floats, *, own_zone: bool = False, normalise: bool = True) -> Index:
    """Mean travel time in minutes from each zone to the opportunities in the others; lower is better."""
    return weighted_sum(minutes, own_zone=own_zone, mean=normalise)


def hansen(minutes: Floats, decay: float, *, own_zone: bool) -> Index:
    """Opportunities, each discounted by exp(-decay * minutes); higher is better."""
    return weighted_sum(np.exp(-decay * minutes), own_zone=own_zone)


def cumulative(minutes: Floats, limit: float, *, own_zone: bool) -> Index:
    """Opportunities within `limit` minutes; higher is better."""
    return weighted_sum((minutes <= limit).astype(float), own_zone=own_zone)

"""A slow, plain simulator with one row per job, written apart from the count engine to check it."""

import numpy as np


def choose_one_at_a_time(segments, weights, room, random):
    """The zone of each chooser, or -1. They choose in random order, among the zones that still have room."""
    zones, room = np.full(len(segments), -1), room.copy()
    cumulative = np.cumsum(weights * (room > 0), axis=1)
    for chooser, u in zip(random.permutation(len(segments)), random.random(len(segments)), strict=True):
        row = cumulative[segments[chooser]]
        if row[-1] > 0:
            zones[chooser] = zone = row.searchsorted(u * row[-1], side="right")
            room[zone] -= 1
            if room[zone] == 0:
                cumulative = np.cumsum(weights * (room > 0), axis=1)
    return zones


def count(segments, zones, shape):
    counts = np.zeros(shape)
    np.add.at(counts, (segments[zones >= 0], zones[zones >= 0]), 1)
    return counts


def simulate(jobs, totals, rate, capacity, attraction, random):
    """The last year's counts. `attraction` gives the weights by segment and zone from the jobs in each zone."""
    segments, zones = (np.repeat(index.ravel(), jobs.ravel().astype(int)) for index in np.indices(jobs.shape))
    for year_totals in totals:
        weights = attraction(count(segments, zones, jobs.shape).sum(axis=0))
        for segment, total in enumerate(year_totals):
            members = np.flatnonzero(segments == segment)
            gone = random.choice(members, max(len(members) - total, 0), replace=False)
            new = max(total - len(members), 0)
            segments = np.append(np.delete(segments, gone), [segment] * new).astype(int)
            zones = np.append(np.delete(zones, gone), [-1] * new).astype(int)
        zones[random.random(len(zones)) < rate] = -1
        room = (capacity - count(segments, zones, jobs.shape).sum(axis=0)).clip(0)
        zones[zones < 0] = choose_one_at_a_time(segments[zones < 0], weights, room, random)
    return count(segments, zones, jobs.shape)

"""Neighbouring zones, and random zonings that keep to them."""

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from luti_sim.arrays import Floats, Ints

TOUCHING_METRES = 1.0


def neighbours(shapes: np.ndarray, xy: Floats) -> sparse.csr_array:
    """Which zones touch, as an upper triangle. An island is joined to the nearest zone outside it."""
    one, other = shapely.STRtree(shapes).query(shapes, predicate="dwithin", distance=TOUCHING_METRES)
    while True:
        ends = (np.minimum(one, other), np.maximum(one, other))
        links = sparse.triu(sparse.csr_array((np.ones(len(one)), ends), shape=(len(xy),) * 2), k=1, format="csr")
        count, parts = csgraph.connected_components(links, directed=False)
        if count == 1:
            return links
        for part in np.argsort(np.bincount(parts))[:-1]:
            inside, outside = np.flatnonzero(parts == part), np.flatnonzero(parts != part)
            metres, nearest = KDTree(xy[outside]).query(xy[inside])
            one, other = np.append(one, inside[metres.argmin()]), np.append(other, outside[nearest[metres.argmin()]])


def random_zoning(links: sparse.csr_array, zones: int, random: np.random.Generator) -> Ints:
    """Each small zone's number in a random contiguous zoning, grown at random speeds from random seeds."""
    delays = links.copy()
    delays.data = random.exponential(size=links.nnz)
    seeds = random.choice(links.shape[0], zones, replace=False)
    reached_from = csgraph.dijkstra(delays, directed=False, indices=seeds, min_only=True, return_predecessors=True)[2]
    return np.unique(reached_from, return_inverse=True)[1]

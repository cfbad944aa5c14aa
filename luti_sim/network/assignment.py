"""Traffic assignment to user equilibrium, by simplicial decomposition over groups of origins.

Each iteration loads all trips on the present least-cost paths, as Frank-Wolfe does. But every loading is kept, and
each group of neighbouring origins then mixes its own loadings in the best shares, which takes far fewer iterations.
"""

from dataclasses import dataclass

import numpy as np

from luti_sim.arrays import Floats, Ints
from luti_sim.errors import InputError
from luti_sim.network.curves import Curves
from luti_sim.network.loading import Roads
from luti_sim.network.mixture import Mixture


@dataclass(frozen=True, eq=False)
class Routes:
    """Route choice without the trips: each group of origins sends a share of its trips along the paths that are
    least-cost under each row of link flows. Any trips can be loaded that way, under any curves, so a warm start is
    always feasible and feels a new toll at once."""

    groups: tuple[Ints, ...]
    flows: Floats
    shares: Floats
    """Groups by rows of `flows`."""


@dataclass(frozen=True, eq=False)
class Assignment:
    flows: Floats
    """Vehicles an hour on each link, without the curves' background."""
    minutes: Floats
    """Each link's congested time, without its penalty."""
    gap: float
    """The share of all generalised cost that drivers would save if each took a least-cost path at these times."""
    iterations: int
    objective: float
    routes: Routes

    def fits(self, roads: Roads, curves: Curves) -> bool:
        """Whether it can be a warm start on these roads."""
        return len(self.flows) == len(curves.minutes) and sum(map(len, self.routes.groups)) == len(roads.nodes)


def assign(
    roads: Roads,
    curves: Curves,
    trips: Floats,
    *,
    gap: float = 1e-3,
    max_iterations: int = 200,
    start: Assignment | None = None,
) -> Assignment:
    """Spread vehicles an hour between zones over the routes until the relative gap is at most `gap`.

    `start` is an earlier assignment, whose trips and curves may differ. It is ignored if its links or zones differ in
    number. After `max_iterations` the result is returned as it is, with the gap that it reached.
    """
    trips = np.ascontiguousarray(trips, float)
    if trips.shape != (len(roads.nodes),) * 2:
        raise InputError(f"the trips have shape {trips.shape}. Give a row and a column for each zone.")
    if not 0 <= trips.min() <= trips.max() < np.inf:
        raise InputError("some trips are negative, infinite or missing. Give zero where there are none.")
    if start and start.fits(roads, curves):
        routes = start.routes
    else:
        routes = Routes(roads.groups, np.zeros((1, len(curves.minutes))), np.ones((len(roads.groups), 1)))
    seen, mixtures = list(routes.flows), _follow(roads, curves, routes, trips)
    iterations = 0
    while True:
        flows = np.zeros(len(curves.minutes))
        for mixture in mixtures:
            mixture.add_flows_to(flows)
        present = curves.costs(flows)
        loadings = roads.load(present, trips, routes.groups)
        spent = (present[flows > 0] * flows[flows > 0]).sum()
        least = sum((present[links] * flow).sum() for links, flow in loadings)
        reached = max(0.0, float(1 - least / spent)) if spent else 0.0
        if reached <= gap or iterations >= max_iterations:
            routes = _routes_in_use(routes.groups, seen, mixtures)
            return Assignment(flows, curves.congested(flows), reached, iterations, curves.objective(flows), routes)
        iterations += 1
        seen.append(flows.copy())
        for mixture, loading in zip(mixtures, loadings, strict=True):
            mixture.add(len(seen) - 1, 0.0, *loading)
            mixture.improve(curves, flows, reached)
            mixture.drop_unused()


def _follow(roads: Roads, curves: Curves, routes: Routes, trips: Floats) -> list[Mixture]:
    """Load the trips on the routes."""
    users = [np.flatnonzero(shares) for shares in routes.shares.T]
    plans = [
        (curves.costs(flows), [routes.groups[group] for group in groups])
        for flows, groups in zip(routes.flows, users, strict=True)
    ]
    mixtures = [Mixture(len(curves.minutes)) for _ in routes.groups]
    for key, loadings in enumerate(roads.load_each(plans, trips)):
        for group, loading in zip(users[key], loadings, strict=True):
            mixtures[group].add(key, routes.shares[group, key], *loading)
    return mixtures


def _routes_in_use(groups: tuple[Ints, ...], seen: list[Floats], mixtures: list[Mixture]) -> Routes:
    shares = np.zeros((len(groups), len(seen)))
    for row, mixture in zip(shares, mixtures, strict=True):
        row[mixture.keys] = mixture.shares
    used = np.flatnonzero(shares.any(axis=0))
    return Routes(groups, np.array([seen[key] for key in used]), shares[:, used])

"""From utilities to probabilities, logsums and their derivatives, for any graph of nests.

A nest's utility is `lambda * log(sum(exp((log(allocation) + member's utility) / lambda)))`. Utilities go up the
graph and probability comes down it, each with its derivatives alongside.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from luti_sim.arrays import Floats, Ints
from luti_sim.choice.nesting import Nesting


class Shares(NamedTuple):
    probabilities: Floats
    """By row."""
    slopes: Floats
    """The derivatives of each row's log probability."""
    logsums: Floats
    """By case."""


def nested_shares(
    nesting: Nesting, values: Floats, starts: Ints, alt: Ints, utility: Floats, moves: Floats, *, structural: bool
) -> Shares:
    """Shares at the nesting's parameter `values`. `starts` gives each case's first row.

    There is a derivative for each column of `moves`, a change of the rows' utilities; then, if `structural`, one for
    each of the nesting's parameters.
    """
    if nesting.plain:
        return Shares(*_plain(starts, utility, moves))
    with np.errstate(all="ignore"):  # a trial step may leave an allocation below zero; its likelihood is then NaN
        allocations = nesting.allocations + nesting.allocation_slopes @ values
        logs = np.log(allocations)
        count = len(values) * structural
        log_slopes = nesting.allocation_slopes[:, :count] / allocations[:, None]
    lambdas, lambda_slopes = nesting.lambdas(values), nesting.lambda_slopes[:, :count].copy()
    graph = nesting.alternatives, nesting.starts, nesting.members
    return Shares(*_nested(starts, alt, utility, moves, *graph, logs, log_slopes, lambdas, lambda_slopes))


@njit(cache=True, nogil=True, error_model="numpy")
def _plain(starts: Ints, utility: Floats, moves: Floats) -> tuple[Floats, Floats, Floats]:
    """With no nests the work goes by a case's own rows, however many alternatives there are."""
    probabilities, slopes, logsums = np.empty(len(utility)), np.empty(moves.shape), np.empty(len(starts) - 1)
    mean = np.empty(moves.shape[1])
    for case in range(len(logsums)):
        first, last = starts[case], starts[case + 1]
        top, total = -np.inf, 0.0
        for row in range(first, last):
            top = max(top, utility[row])
        for row in range(first, last):
            probabilities[row] = np.exp(utility[row] - top)
            total += probabilities[row]
        logsums[case] = top + np.log(total)
        mean[:] = 0
        for row in range(first, last):
            share = probabilities[row] = probabilities[row] / total
            for k in range(len(mean)):
                mean[k] += share * moves[row, k]
        for row in range(first, last):
            for k in range(len(mean)):
                slopes[row, k] = moves[row, k] - mean[k]
    return probabilities, slopes, logsums


@njit(cache=True, nogil=True, error_model="numpy")
def _nested(
    starts: Ints,
    alt: Ints,
    utility: Floats,
    moves: Floats,
    alternatives: int,
    links: Ints,
    members: Ints,
    log_allocations: Floats,
    log_allocation_slopes: Floats,
    lambdas: Floats,
    lambda_slopes: Floats,
) -> tuple[Floats, Floats, Floats]:
    moved, own = moves.shape[1], lambda_slopes.shape[1]
    count, nodes = moved + own, alternatives + len(lambdas)
    probabilities, slopes, logsums = np.empty(len(alt)), np.zeros((len(alt), count)), np.empty(len(starts) - 1)
    worth, d_worth = np.empty(nodes), np.empty((nodes, count))
    flow, d_flow = np.empty(nodes), np.empty((nodes, count))
    # By link: the chance of the member given the nest, and the derivatives of what the member brings to the nest.
    chance, d_brought = np.empty(len(members)), np.empty((len(members), count))
    for case in range(len(logsums)):
        worth[:], flow[:] = -np.inf, 0.0
        d_worth[:], d_flow[:] = 0.0, 0.0
        for row in range(starts[case], starts[case + 1]):
            worth[alt[row]] = utility[row]
            for k in range(moved):
                d_worth[alt[row], k] = moves[row, k]

        for nest in range(len(lambdas)):
            node, sharpness, top, total = alternatives + nest, 1 / lambdas[nest], -np.inf, 0.0
            for link in range(links[nest], links[nest + 1]):
                top = max(top, worth[members[link]] + log_allocations[link])
            if top == -np.inf:
                continue
            for link in range(links[nest], links[nest + 1]):
                gap = worth[members[link]] + log_allocations[link] - top
                chance[link] = 1.0 if gap == 0 else np.exp(gap * sharpness)
                total += chance[link]
            worth[node] = top + lambdas[nest] * np.log(total)
            for link in range(links[nest], links[nest + 1]):
                chance[link] /= total
                if count and chance[link] > 0:
                    member = members[link]
                    log_chance = (worth[member] + log_allocations[link] - worth[node]) * sharpness
                    for k in range(count):
                        brought = d_worth[member, k]
                        if k >= moved:
                            brought += log_allocation_slopes[link, k - moved]
                            brought -= log_chance * lambda_slopes[nest, k - moved]
                        d_brought[link, k] = brought
                        d_worth[node, k] += chance[link] * brought

        logsums[case], flow[-1] = worth[-1], 1.0
        for nest in range(len(lambdas) - 1, -1, -1):
            node, sharpness = alternatives + nest, 1 / lambdas[nest]
            if flow[node] == 0:
                continue
            for link in range(links[nest], links[nest + 1]):
                member, part = members[link], flow[node] * chance[link]
                flow[member] += part
                if part > 0:
                    for k in range(count):
                        d_log_chance = (d_brought[link, k] - d_worth[node, k]) * sharpness
                        d_flow[member, k] += chance[link] * d_flow[node, k] + part * d_log_chance
        for row in range(starts[case], starts[case + 1]):
            probabilities[row] = flow[alt[row]]
            if probabilities[row] > 0:
                for k in range(count):
                    slopes[row, k] = d_flow[alt[row], k] / probabilities[row]
    return probabilities, slopes, logsums

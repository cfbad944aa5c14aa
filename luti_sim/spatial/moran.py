"""Moran's I: whether neighbours have like values."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from luti_sim.arrays import Floats, Ints
from luti_sim.spatial.contiguity import touching
from luti_sim.spatial.weights import pair_weights, to_pysal

ROUNDING = 1e-12


@dataclass(frozen=True)
class Moran:
    statistic: float
    expected: float
    variance: float
    """With `expected`, the statistic's moments where place does not matter."""

    @property
    def z(self) -> float:
        return (self.statistic - self.expected) / self.variance**0.5 if self.variance > ROUNDING else np.nan

    @property
    def p(self) -> float:
        """Two-sided, by the normal approximation."""
        return float(2 * ndtr(-abs(self.z)))


def varies(values: Floats) -> bool:
    """Whether the values differ by more than rounding error."""
    return bool(np.ptp(values) > ROUNDING * np.abs(values).max())


def zone_moran(values: Floats, zones: np.ndarray | tuple[Ints, Ints]) -> Moran:
    """Moran's I of a value by zone. `zones` are polygons in metres, or the pairs that `touching` gives for them."""
    pairs = zones if isinstance(zones, tuple) else touching(zones)
    if not isinstance(zones, tuple) and len(zones) != len(values):
        raise ValueError(f"there are {len(values):,} values for {len(zones):,} zones.")
    return moran(values, pair_weights(*pairs, len(values)))


def moran(values: Floats, weights: sparse.csr_array, *, normal: bool = False) -> Moran:
    """Moran's I, with its moments over all shuffles of the values, or for `normal` values.

    Islands take part in the shuffles, and in no pair. All is NaN for fewer than four zones, no neighbours at all,
    or values that do not vary.
    """
    return morans([values], weights, normal=normal)[0]


def morans(rows: Iterable[Floats], weights: sparse.csr_array, *, normal: bool = False) -> list[Moran]:
    """`moran` for several variables, which share the slow step of handing the weights to PySAL."""
    import esda

    links, found = to_pysal(weights), []
    for values in rows:
        if len(values) < 4 or not weights.nnz or not varies(values):
            found.append(Moran(np.nan, np.nan, np.nan))
            continue
        with np.errstate(all="ignore"):  # there is no variance where every zone touches every other
            each = esda.Moran(values, links, transformation="O", permutations=0)
        found.append(Moran(float(each.I), float(each.EI), float(each.VI_norm if normal else each.VI_rand)))
    return found

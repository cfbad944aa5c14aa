"""Replications reduced to means and intervals."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from luti_sim.arrays import Floats, core_count
from luti_sim.region.levels import Level


def with_total(counts: np.ndarray) -> np.ndarray:
    """Append the sum over segments, which are the last axis but one."""
    return np.concatenate([counts, counts.sum(axis=-2, keepdims=True, dtype=counts.dtype)], axis=-2)


def summarise(counts: np.ndarray, shocks: np.ndarray | None) -> Floats:
    """The mean, p05 and p95 over replications, by year, segment (the total last) and zone. Shocks leave the mean."""
    position = np.array([0.05, 0.95]) * (len(counts) - 1)
    below, above = np.floor(position).astype(int), np.ceil(position).astype(int)

    def one_year(year: int) -> Floats:
        # Sorting short contiguous rows is several times faster than np.quantile along the first axis.
        draws = counts[:, year] if shocks is None else counts[:, year] + shocks[:, year]
        ordered = np.moveaxis(with_total(draws), 0, -1).copy()
        ordered.sort()
        bounds = ordered[..., below] + (position - below) * (ordered[..., above] - ordered[..., below])
        return np.stack(
            [with_total(counts[:, year].sum(axis=0, dtype=float)) / len(counts), bounds[..., 0], bounds[..., 1]]
        )

    with ThreadPoolExecutor(core_count()) as pool:
        return np.stack(list(pool.map(one_year, range(counts.shape[1]))), axis=1)


def long_table(
    model_level: str, level: Level, agent: str, years: range, segments: list[str], columns: dict[str, Floats]
) -> pd.DataFrame:
    """A row for each year, segment and zone."""
    year, segment, zone = np.indices((len(years), len(segments), len(level))).reshape(3, -1)
    keys = {
        "model_level": model_level,
        "level": level.name,
        "zone": level.ids.take(zone),
        "year": years[0] + year,
        "agent": agent,
        "segment": pd.Index(segments, dtype=str).take(segment),
    }
    return pd.DataFrame(keys | {name: values.ravel() for name, values in columns.items()})

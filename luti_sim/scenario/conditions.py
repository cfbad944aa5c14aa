"""Everything that events can change, as it stands in one year. All of it is kept by finest zone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from luti_sim.arrays import Flags, Floats
from luti_sim.choice.formula import parse_expression
from luti_sim.errors import InputError, examples, require_known
from luti_sim.region.places import Places
from luti_sim.region.region import Region
from luti_sim.region.travel import Travel


@dataclass(frozen=True, eq=False)
class Conditions:
    attributes: Mapping[str, np.ndarray]
    places: Mapping[str, Places]
    travel: Travel | None
    capacity: Floats
    """Infinite where there is no limit."""
    kept: Floats
    """The size of the space that is of the base year's kind, and so shares the zone's calibrated constant."""
    opened: Floats
    """The size of the space that events opened, which attracts by the zone's variables alone."""
    cut: Flags
    """Where an event lowered the capacity."""
    barred: Flags
    """Where a boundary bars new development."""
    bonus: Floats
    """Utility by segment and zone."""


def zone_formula(text: str, region: Region, values: Mapping[str, Any]) -> Floats:
    """A formula on area, base-year jobs, zone ids and the given `values`, for each finest zone."""
    zones = region.zones
    known = {
        "area": zones.area,
        "jobs": region.jobs.sum(axis=0),
        **{f"jobs.{segment}": jobs for segment, jobs in zip(region.segments, region.jobs, strict=True)},
        **{name: level.ids.to_numpy()[level.of_finest] for name, level in zones.levels.items()},
        **values,
    }
    result = parse_expression(text)(lambda name: known[require_known(name, known, "attribute")])
    result = np.broadcast_to(result, len(zones.finest)).copy()
    if (wrong := ~np.isfinite(result) | (result < 0)).any():
        raise InputError(
            f"'{text}' is negative or undefined in {wrong.sum():,} zones ({examples(zones.finest.ids[wrong])}). "
            "Correct the data, or bound it, as in max(x, 0)."
        )
    return result

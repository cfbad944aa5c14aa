"""The zones: their shapes, areas and levels."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import shapely

from luti_sim.arrays import Floats, Ints
from luti_sim.errors import InputError, Problems, examples, located, require_known
from luti_sim.files.tables import Table, read_table
from luti_sim.region.coordinates import (
    LOCAL_METRES,
    Projection,
    geometries,
    metric_crs,
    parse_crs,
    reproject,
    stated_crs,
)
from luti_sim.region.levels import Level, nest_levels
from luti_sim.region.spec import ZonesSpec

MAX_ZONES = 30_000


@dataclass(frozen=True, eq=False)
class Zones:
    levels: dict[str, Level]
    """Finest first."""
    shapes: np.ndarray
    """Polygons in metres. A zone given as a point is a disc of its area."""
    xy: Floats
    area: Floats
    """In km2."""
    projection: Projection
    nodes: pd.Series | None
    """Each zone's own network node, if the region names one."""

    @property
    def finest(self) -> Level:
        return next(iter(self.levels.values()))

    @property
    def radius(self) -> Floats:
        """The radius in km of a disc with each zone's area."""
        return np.sqrt(self.area / np.pi)

    def level(self, name: str | None) -> Level:
        """The level of that name; the finest for None."""
        return self.finest if name is None else self.levels[require_known(name, self.levels, "level")]

    def containing(self, xy: Floats) -> Ints:
        """The zone that holds each point, or -1. A point on a border, or in an overlap, goes to the nearest centre."""
        point, zone = shapely.STRtree(self.shapes).query(shapely.points(xy), predicate="intersects")
        order = np.lexsort((zone, np.hypot(*(xy[point] - self.xy[zone]).T), point))
        points, first = np.unique(point[order], return_index=True)
        found = np.full(len(xy), -1)
        found[points] = zone[order][first]
        return found


def read_zones(spec: ZonesSpec, node_column: str | None, problems: Problems) -> Zones:
    named = [column for level in spec.levels.values() for column in (level.column, level.label)]
    table = read_table(spec, [*named, spec.x, spec.y, spec.area, node_column])
    if len(table) > MAX_ZONES:
        raise InputError(f"{table.name}: has {len(table):,} zones; the limit is {MAX_ZONES:,}. Merge or select zones.")
    ids = _level_ids(table, spec, problems)
    ids = ids.sort_values(list(ids)[::-1], key=_natural)
    table = Table(table.rows.loc[ids.index], table.name, table.decimal)
    labels = {name: table.text(level.label) if level.label else "" for name, level in spec.levels.items()}
    shapes, projection = _in_metres(table, spec, problems)
    area = table.numbers(spec.area) if spec.area else shapely.area(shapes) / 1e6
    if (area <= 0).any():
        raise InputError(
            f"{table.name}: {(area <= 0).sum():,} zones have no area ({examples(ids.iloc[:, 0][area <= 0])}). "
            "Give polygons, or a column of areas in km2 under 'area'."
        )
    xy = shapely.get_coordinates(shapely.centroid(shapes))
    extent = np.hypot(*np.ptp(shapely.get_coordinates(shapes), axis=0)) / 1000
    if spec.area and len(area) > 3 and area.sum() > 10 * extent**2:
        raise InputError(
            f"{table.at(spec.area)}: the areas add up to {area.sum():,.0f}, but the region is {extent:,.0f} km "
            "across. Give areas in km2."
        )
    discs = shapely.area(shapes) == 0
    shapes[discs] = shapely.buffer(shapely.points(xy[discs]), 1000 * np.sqrt(area[discs] / np.pi), quad_segs=4)
    levels = nest_levels(ids, pd.DataFrame(labels, index=ids.index))
    return Zones(levels, shapes, xy, area, projection, table.ids(node_column) if node_column else None)


def _natural(ids: pd.Series) -> pd.Series:
    """Sorts 2 before 10, which keeps numbered neighbours together."""
    return ids.str.rjust(ids.str.len().max())


def _level_ids(table: Table, spec: ZonesSpec, problems: Problems) -> pd.DataFrame:
    """Each row's id at each level. Faults are noted and patched over, so that the other files can be checked too."""
    ids: dict[str, pd.Series] = {}
    finest = next(iter(spec.levels))
    for name, level in spec.levels.items():
        ids[name] = table.ids(level.column) if level.column else ids[finest].str[: level.prefix]
    if (twice := ids[finest][ids[finest].duplicated()]).size:
        problems.add(
            f"{table.at(str(spec.levels[finest].column))}: {twice.nunique():,} ids stand in more than one row "
            f"({examples(twice)}). Merge each zone's rows into one, or list the finest level first."
        )
    for fine, coarse in pairwise(ids):
        parents = ids[coarse].groupby(ids[fine]).nunique()
        if (split := parents.index[parents > 1]).size:
            problems.add(
                f"{table.name}: {len(split):,} zones of level '{fine}' lie in more than one '{coarse}' "
                f"({examples(split)}; {split[0]} is in {examples(ids[coarse][ids[fine] == split[0]])}). "
                "Correct the ids, or list the levels from finest to coarsest."
            )
            ids[coarse] = ids[coarse].groupby(ids[fine]).transform("first")
    return pd.DataFrame(ids).drop_duplicates(finest)


def _in_metres(table: Table, spec: ZonesSpec, problems: Problems) -> tuple[np.ndarray, Projection]:
    shapes = geometries(table, spec)
    bounds = shapely.total_bounds(shapes)
    with located(table.name):
        native = stated_crs(table, spec)
        if native is not None:
            metric = metric_crs(native, (bounds[:2] + bounds[2:]) / 2)
            shapes = shapely.transform(shapes, lambda xy: reproject(xy, native, metric))
        elif np.abs(bounds).max() <= 360:
            raise InputError("has no coordinate system, and its coordinates look like degrees. State it under 'crs'.")
        else:
            metric = parse_crs(LOCAL_METRES)
            problems.notes.append(f"{table.name} states no coordinate system, so its coordinates are taken as metres.")
    shapes = shapes.copy()
    if (invalid := ~shapely.is_valid(shapes)).any():
        shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
        problems.notes.append(f"{table.name}: {invalid.sum():,} invalid polygons were repaired.")
    return shapes, Projection(native, metric, shapely.total_bounds(shapes))

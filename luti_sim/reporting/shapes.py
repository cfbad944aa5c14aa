"""Zone outlines for maps."""

from collections.abc import Iterable
from typing import Any

import geopandas
import numpy as np
import shapely

from luti_sim.region.levels import Level, zone_names

GRID = 20_000  # a page's coordinates are whole numbers up to this


def level_shapes(zones: geopandas.GeoDataFrame, level: Level) -> np.ndarray:
    """The outlines of a level's zones, in the system of the finest zones."""
    shapes = np.asarray(zones.geometry.array)
    if len(level) == len(shapes):
        return shapes
    return np.array([shapely.union_all(group) for group in np.split(shapes, level.starts[1:])])


def on_grid(shapes: np.ndarray, zones: geopandas.GeoDataFrame) -> np.ndarray:
    """The shapes in a page's coordinates."""
    west, south, east, north = zones.total_bounds
    return shapely.transform(shapes, lambda xy: (xy - (west, south)) * (GRID / max(east - west, north - south)))


def page_levels(zones: geopandas.GeoDataFrame, levels: dict[str, Level], shown: Iterable[str]) -> list[dict[str, Any]]:
    """What a page needs to map each level. Outlines are by zone, polygon and ring: simplified grid coordinates, as
    steps from one corner to the next."""
    described = []
    for name in shown:
        level = levels[name]
        shapes = on_grid(level_shapes(zones, level), zones)
        tolerance = np.minimum(np.sqrt(shapely.area(shapes)) / 60, 12)
        # The page's map library takes a clockwise ring for the outside.
        shapes = shapely.orient_polygons(shapely.simplify(shapes, tolerance), exterior_cw=True)
        described.append(
            {
                "name": name,
                "ids": list(level.ids),
                "names": zone_names(levels, name),
                "km2": level.sum(zones["km2"].to_numpy()).tolist(),
                "outlines": [_polygons(*each) for each in zip(shapes, (8 * tolerance) ** 2, strict=True)],
            }
        )
    return described


def _polygons(shape: shapely.Geometry, least_area: float) -> list[list[list[int]]]:
    """Slivers between imperfectly drawn zones are left out."""
    polygons = []
    for part in shapely.get_parts(shape):
        if part.geom_type != "Polygon":
            continue
        rings = [part.exterior, *(ring for ring in part.interiors if shapely.Polygon(ring).area > least_area)]
        corners = [np.round(shapely.get_coordinates(ring)).astype(int) for ring in rings]
        # Rounding can turn a tiny ring inside out, and it would then cover the globe.
        rounded = shapely.Polygon(corners[0])
        if rounded.area > 0 and not rounded.exterior.is_ccw:
            polygons.append([np.diff(xy, axis=0, prepend=0).ravel().tolist() for xy in corners])
    return polygons

"""Coordinates from any system, turned into metres."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Proj, Transformer
from pyproj.exceptions import CRSError

from luti_sim.arrays import Floats
from luti_sim.errors import InputError, located
from luti_sim.files.tables import Table
from luti_sim.region.spec import Located

LOCAL_METRES = "+proj=tmerc +lat_0=0 +lon_0=0 +ellps=WGS84 +units=m +type=crs"
MAX_DISTANCE_KM = 300


def parse_crs(text: Any) -> CRS:
    try:
        return CRS.from_user_input(text)
    except CRSError:
        raise InputError(f"'{str(text)[:60]}' is not a coordinate system. Give a code such as EPSG:4326.") from None


def stated_crs(table: Table, source: Located) -> CRS | None:
    """The system that the settings state, else the layer's own."""
    if source.crs:
        return parse_crs(source.crs)
    return None if source.x else getattr(table.rows, "crs", None)


def geometries(table: Table, source: Located) -> np.ndarray:
    """Each row's geometry: a point from the coordinate columns if they are named, else the layer's."""
    if source.x and source.y:
        return shapely.points(table.numbers(source.x), table.numbers(source.y))
    if "geometry" not in table.rows or not hasattr(table.rows, "crs"):
        raise InputError(f"{table.name}: has no geometry. Name its coordinate columns under 'x' and 'y'.")
    shapes = np.asarray(table.rows.geometry.array)
    if (blank := shapely.is_missing(shapes) | shapely.is_empty(shapes)).any():
        raise InputError(
            f"{table.name}: {blank.sum():,} rows have no geometry (the first is row {table.rows.index[blank][0]}). "
            "Draw them, or remove them."
        )
    return shapes


def reproject(xy: Floats, source: CRS, target: CRS) -> Floats:
    if source.is_geographic and (np.abs(xy) > (360, 90)).any():
        raise InputError(
            f"coordinates such as {xy[np.abs(xy).sum(axis=1).argmax()].tolist()} are not longitude and latitude. "
            "Check 'crs', and that x is the longitude."
        )
    if source == target:
        return xy
    return np.column_stack(Transformer.from_crs(source, target, always_xy=True).transform(*xy.T.tolist()))


def metric_crs(crs: CRS, centre: Floats) -> CRS:
    """`crs` itself if it measures true metres around `centre`, else an equal-area system centred there."""
    if crs.geodetic_crs is None:
        raise InputError(f"'{crs.name}' is not tied to the earth. State the zones' system under 'crs'.")
    lon, lat = reproject(centre[None], crs, parse_crs(4326))[0]
    if crs.is_projected and crs.axis_info[0].unit_conversion_factor == 1:
        factors = Proj(crs).get_factors(lon, lat)
        if max(abs(factors.meridional_scale - 1), abs(factors.parallel_scale - 1)) < 0.005:
            return crs
    return CRS.from_dict({"proj": "laea", "lon_0": round(lon, 1), "lat_0": round(lat, 1), "datum": "WGS84"})


@dataclass(frozen=True, eq=False)
class Projection:
    """The zones' own system, the metric one that we work in, and the zones' extent in it."""

    native: CRS | None
    metric: CRS
    bounds: Floats

    def to_metres(self, xy: Floats, crs: Any = None) -> Floats:
        """Points in the working system. They are in the zones' system unless `crs` says otherwise."""
        if crs is not None and self.native is None:
            raise InputError("has a coordinate system, but the zones have none. State theirs under 'zones: crs'.")
        if self.native is not None:
            xy = reproject(xy, self.native if crs is None else parse_crs(crs), self.metric)
        outside = np.maximum(self.bounds[:2] - xy, xy - self.bounds[2:]).clip(0)
        km = np.hypot(*outside.T) / 1000
        if not np.isfinite(km).all() or km.min() > MAX_DISTANCE_KM:
            raise InputError(
                f"the points lie nowhere near the zones (over {MAX_DISTANCE_KM} km away). "
                "State their system under 'crs', and check that x and y are not swapped."
            )
        return xy

    def shape_to_metres(self, shapes: Any, crs: Any = None) -> Any:
        return shapely.make_valid(shapely.transform(shapes, lambda xy: self.to_metres(xy, crs)))

    def points(self, table: Table, source: Located) -> Floats:
        """Each row's point, or the centroid of its shape."""
        xy = shapely.get_coordinates(shapely.centroid(geometries(table, source)))
        with located(table.name):
            return self.to_metres(xy, stated_crs(table, source))

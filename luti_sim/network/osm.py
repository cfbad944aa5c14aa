"""Roads for cars from OpenStreetMap: one-way rules, speed limits and default speeds by class."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from luti_sim.errors import InputError
from luti_sim.files.cache import cached
from luti_sim.files.sources import sha256

DEFAULT_KMH = MappingProxyType(
    {
        "motorway": 100.0,
        "motorway_link": 60.0,
        "trunk": 70.0,
        "trunk_link": 50.0,
        "primary": 50.0,
        "primary_link": 40.0,
        "secondary": 45.0,
        "secondary_link": 40.0,
        "tertiary": 40.0,
        "tertiary_link": 30.0,
        "unclassified": 30.0,
        "residential": 30.0,
        "living_street": 15.0,
    }
)
KEPT_TAGS = ("highway", "name", "ref", "tunnel", "bridge", "lanes")
BY_DIRECTION = ("forward", "backward", "lanes:forward", "lanes:backward")
NO_CARS = {"no", "private", "agricultural", "forestry", "emergency", "bus", "psv"}


def speed_limit(text: str | None) -> float | None:
    """A `maxspeed` tag in km/h; the mean of several; None for `none`, `signals`, `BE:urban` and the like."""
    limits = [
        float(found[1]) * (1.609344 if found[2] == "mph" else 1)
        for part in re.split(r"[;|]", text or "")
        if (found := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(mph|km/h|kmh|kph)?\s*", part)) and float(found[1]) > 0
    ]
    return sum(limits) / len(limits) if limits else None


def directions(tags: Mapping[str, str]) -> tuple[bool, bool]:
    """Whether cars may drive along a way, and against it."""
    access = next((tags[key] for key in ("motorcar", "motor_vehicle", "vehicle", "access") if key in tags), "yes")
    oneway = tags.get("oneway")
    if access in NO_CARS or tags.get("area") == "yes" or oneway == "reversible":
        return False, False
    if oneway in {"-1", "reverse"}:
        return False, True
    implied = tags.get("highway") == "motorway" or tags.get("junction") in {"roundabout", "circular"}
    return True, not (oneway in {"yes", "true", "1"} or (implied and oneway not in {"no", "false", "0"}))


def lane_counts(tags: Mapping[str, str]) -> tuple[str, str]:
    """The lanes along a way and against it, as text; empty if unknown. Its `lanes` tag counts both directions."""
    total, *sides = (lane_count(tags.get(key, "")) for key in ("lanes", "lanes:forward", "lanes:backward"))
    if all(directions(tags)):
        rest = [total - other if total > other else total / 2 for other in reversed(sides)]
    else:
        rest = [total, total]
    forward, backward = (own if own > 0 else left for own, left in zip(sides, rest, strict=True))
    return f"{forward:g}" if forward > 0 else "", f"{backward:g}" if backward > 0 else ""


def lane_count(text: str) -> float:
    """The number in a `lanes` tag; the least of several, since the narrowest stretch binds; NaN if there is none."""
    parts = [float(part) for part in re.split(r"[;|]", text) if re.fullmatch(r"\s*\d+(\.\d+)?\s*", part)]
    return min((part for part in parts if part > 0), default=np.nan)


def read_osm(path: Path, speeds: Mapping[str, float]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Junctions (x and y in degrees, by id) and the one-way links between them (from, to, km, minutes, tags)."""

    def parse() -> list[np.ndarray]:
        return [np.frombuffer(table.to_parquet(), dtype=np.uint8) for table in _parse(path, speeds)]

    stored = cached("osm", [sha256(path), path.suffix, repr(sorted(speeds.items()))], parse)
    nodes, links = (pd.read_parquet(io.BytesIO(table.tobytes())) for table in stored)
    return nodes, links


def _parse(path: Path, speeds: Mapping[str, float]) -> tuple[pd.DataFrame, pd.DataFrame]:
    from pyproj import Geod

    points, ways = _read_ways(path, speeds)
    way, node = points["way"].to_numpy(), points["node"].to_numpy()
    lon, lat = points["x"].to_numpy(), points["y"].to_numpy()
    same_way = way[1:] == way[:-1]
    along = np.append(0, np.cumsum(Geod(ellps="WGS84").inv(lon[:-1], lat[:-1], lon[1:], lat[1:])[2] * same_way))
    is_end = ~np.append(same_way, False) | ~np.append(False, same_way)
    junctions = np.flatnonzero(is_end | points["node"].duplicated(keep=False))
    start, end = junctions[:-1], junctions[1:]
    start, end = start[way[start] == way[end]], end[way[start] == way[end]]
    links = ways.iloc[way[start]].assign(km=(along[end] - along[start]) / 1000)
    both = pd.concat(
        links.assign(**{"from": node[tail], "to": node[head], "minutes": 60 * links["km"] / links[direction]}).assign(
            lanes=links[f"lanes:{direction}"]
        )
        for direction, tail, head in (("forward", start, end), ("backward", end, start))
    )
    nodes = points.iloc[junctions].drop_duplicates("node").set_index("node")[["x", "y"]]
    return nodes, both.dropna(subset="minutes").drop(columns=list(BY_DIRECTION)).reset_index(drop=True)


def _read_ways(path: Path, speeds: Mapping[str, float]) -> tuple[pd.DataFrame, pd.DataFrame]:
    import osmium

    points: list[tuple[int, int, float, float]] = []
    ways: list[tuple[Any, ...]] = []
    reader: Any = osmium.FileProcessor(path, osmium.osm.NODE | osmium.osm.WAY).with_locations()
    reader.with_filter(osmium.filter.EntityFilter(osmium.osm.WAY))
    reader.with_filter(osmium.filter.TagFilter(*[("highway", kind) for kind in speeds]))
    try:
        for way in reader:
            tags = dict(way.tags)
            usual = speed_limit(tags.get("maxspeed")) or speeds[tags["highway"]]
            kmh = [
                (speed_limit(tags.get(f"maxspeed:{side}")) or usual) if allowed else np.nan
                for side, allowed in zip(("forward", "backward"), directions(tags), strict=True)
            ]
            if not any(directions(tags)):
                continue
            row = (*kmh, *lane_counts(tags), str(way.id), *(tags.get(key, "") for key in KEPT_TAGS))
            ways.append(row)
            for node in way.nodes:
                location = node.location
                if location.valid():
                    points.append((len(ways) - 1, node.ref, location.lon, location.lat))
                else:  # the extract was cut here: what follows is another stretch of the way
                    ways.append(row)
    except RuntimeError as error:
        raise InputError(f"{path.name}: cannot be read as OpenStreetMap data ({error}). Download it again.") from None
    if len(points) < 2:
        raise InputError(f"{path.name}: holds no roads for cars. Check that the extract includes 'highway' ways.")
    return (
        pd.DataFrame(points, columns=["way", "node", "x", "y"]),
        pd.DataFrame(ways, columns=[*BY_DIRECTION, "way", *KEPT_TAGS]),
    )

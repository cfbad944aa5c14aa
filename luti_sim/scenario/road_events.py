"""Events on roads and places."""

from dataclasses import replace

import numpy as np
import pandas as pd

from luti_sim.errors import InputError, require_known, suggest
from luti_sim.network.graph import Network
from luti_sim.region.levels import find_zone
from luti_sim.region.places import Places
from luti_sim.region.region import Region
from luti_sim.region.travel import Travel
from luti_sim.scenario.conditions import Conditions
from luti_sim.scenario.event_spec import AddLink, AddPlace, Links, RemovePlace, RetimeLinks
from luti_sim.scenario.selection import find_nodes, select_links, select_zones


def add_place(now: Conditions, event: AddPlace, region: Region) -> Conditions:
    old = now.places[require_known(event.kind, now.places, "kind of place")]
    zones = region.zones
    if event.zone is not None:
        level, zone = find_zone(zones.levels, event.zone)
        inside = level.of_finest == zone
        xy = np.average(zones.xy[inside], axis=0, weights=zones.area[inside])[None]
    else:
        xy = zones.projection.to_metres(np.array([event.point]), event.crs)
    added = Places(np.concatenate([old.xy, xy]), np.append(old.labels, event.name))
    return replace(now, places={**now.places, event.kind: added})


def remove_place(now: Conditions, event: RemovePlace, region: Region) -> Conditions:
    old = now.places[require_known(event.kind, now.places, "kind of place")]
    if event.zones:
        gone = np.append(select_zones(event.zones, region, now) >= 0, False)[region.zones.containing(old.xy)]
    else:
        labels, names = np.char.lower(old.labels), [name.lower() for name in event.names or []]
        for name in names:
            if name not in labels:
                raise InputError(
                    f"none of the {event.kind} is named '{name}'. {suggest(name, filter(None, old.labels))}"
                )
        gone = np.isin(labels, names)
    if gone.all() or not gone.any():
        raise InputError(f"this removes {'all' if gone.all() else 'none'} of the {event.kind}. Select some of them.")
    return replace(now, places={**now.places, event.kind: Places(old.xy[~gone], old.labels[~gone])})


def add_link(now: Conditions, event: AddLink, region: Region) -> Conditions:
    travel = now.travel or region.travel()
    network = travel.network
    ends = np.array([_end_node(end, event.crs, travel) for end in (event.from_, event.to)])
    if ends[0] == ends[1]:
        raise InputError("both ends of the link are at one node. Move one.")
    km = float(np.hypot(*np.subtract(*network.xy[ends]))) / 1000
    count = 1 + event.two_way
    longer: Network = replace(
        network,
        tail=np.append(network.tail, ends[:count]),
        head=np.append(network.head, ends[::-1][:count]),
        minutes=np.append(network.minutes, np.full(count, 60 * km / event.kmh if event.kmh else event.minutes)),
        km=np.append(network.km, np.full(count, km)),
        tags=network.tags.reindex(pd.RangeIndex(len(network.tail) + count), fill_value=""),
    )
    return replace(now, travel=Travel(travel.zones, longer, travel.spec, travel.router))


def change_links(now: Conditions, event: Links, region: Region) -> Conditions:
    """Close the links, or give them other times. A closed link stays closed."""
    travel = now.travel or region.travel()
    network = travel.network
    changed = np.full_like(network.minutes, np.inf)
    if isinstance(event, RetimeLinks):
        if event.minutes is not None:
            changed[:] = event.minutes
        else:
            changed = 60 * network.km / event.kmh if event.kmh else network.minutes * (event.scale or 1)
    chosen = select_links(event, network, region, now) & np.isfinite(network.minutes)
    return replace(now, travel=travel.with_minutes(np.where(chosen, changed, network.minutes)))


def _end_node(end: tuple[float, float] | str, crs: str | None, travel: Travel) -> int:
    if isinstance(end, str):
        return int(find_nodes([end], travel.network)[0])
    return int(travel.place_nodes(travel.zones.projection.to_metres(np.array([end]), crs))[0][0])

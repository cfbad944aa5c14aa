"""A scenario's events, worked out into the conditions of each year."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from luti_sim.arrays import Flags, Floats, round_to_total
from luti_sim.errors import InputError, Problems, located, require_known
from luti_sim.region.region import Region
from luti_sim.region.travel import Travel
from luti_sim.scenario import land_events, road_events
from luti_sim.scenario.conditions import Conditions
from luti_sim.scenario.event_spec import Employer, EventSpec
from luti_sim.scenario.selection import select_zones
from luti_sim.scenario.spec import ScenarioSpec

ROAD_EVENTS = {"add_link", "close_links", "retime_links"}


@dataclass(frozen=True, eq=False)
class EmployerEvent:
    year: int
    segment: int
    jobs: Floats
    """By finest zone; negative for a closure."""
    zones: Flags
    additional: bool


@dataclass(frozen=True, eq=False)
class Timeline:
    conditions: dict[int, Conditions]
    """By year. Years between which nothing happens share one object."""
    employers: list[EmployerEvent]


def build_timeline(
    spec: ScenarioSpec, region: Region, segments: list[str], base: Conditions, where: Callable[..., str]
) -> Timeline:
    """`where` gives the file and line of a setting."""
    first, last = spec.years
    problems = Problems()
    order = sorted(range(len(spec.events)), key=lambda index: spec.events[index].year)
    for index in order:
        if not first < spec.events[index].year <= last:
            problems.add(
                f"{where('events', index)}: the event is in {spec.events[index].year}, but the years simulated are "
                f"{first + 1} to {last}. Move it; what stands in the base year belongs in the region."
            )
    # Keyed by the events in force, so that each event is applied once and equal roads share their travel times.
    known: dict[tuple[int, ...], Conditions] = {(): base}
    roads: dict[tuple[int, ...], Travel | None] = {}
    conditions, employers = {first: base}, []
    for year in range(first + 1, last + 1):
        applied: tuple[int, ...] = ()
        for index in order:
            event, now = spec.events[index], known[applied]
            if not event.applies_in(year):
                continue
            with problems.caught(), located(f"{where('events', index)}: '{event.kind}'"):
                if isinstance(event.action, Employer):
                    employers += [_employer(event, region, segments, now)] if event.year == year else []
                    continue
                key = (*applied, index)
                if key not in known:
                    now = _apply(event, now, region, spec, segments)
                    if event.kind in ROAD_EVENTS:
                        on_roads = tuple(each for each in key if spec.events[each].kind in ROAD_EVENTS)
                        now = replace(now, travel=roads.setdefault(on_roads, now.travel))
                    known[key] = now
                applied = key
        conditions[year] = known[applied]
        if (travel := known[applied].travel) not in (None, base.travel) and travel:
            with problems.caught(), located(f"{where('events')}: after the road events"):
                _ = travel.zone_nodes
    problems.raise_any()
    return Timeline(conditions, employers)


def base_conditions(spec: ScenarioSpec, region: Region, segments: list[str], where: Callable[..., str]) -> Conditions:
    attributes = {name: attribute.values for name, attribute in region.attributes.items()}
    with located(f"{where('jobs', 'capacity')}: 'capacity'"):
        capacity = land_events.base_capacity(spec.jobs, region, attributes)
    with located(f"{where('jobs', 'size')}: 'size'"):
        size = land_events.zone_size(spec.jobs, region, attributes, capacity)
        if not size.any():
            raise InputError("is zero in every zone. Choose another.")
    nowhere = np.zeros(len(size), dtype=bool)
    travel = region.travel(spec.router) if region.network else None
    bonus = np.zeros((len(segments), len(size)))
    return Conditions(attributes, region.places, travel, capacity, size, 0 * size, nowhere, nowhere, bonus)


def _apply(event: EventSpec, now: Conditions, region: Region, spec: ScenarioSpec, segments: list[str]) -> Conditions:
    match event.kind:
        case "add_place":
            return road_events.add_place(now, event.action, region)
        case "remove_place":
            return road_events.remove_place(now, event.action, region)
        case "add_link":
            return road_events.add_link(now, event.action, region)
        case "close_links" | "retime_links":
            return road_events.change_links(now, event.action, region)
        case "capacity":
            return land_events.change_capacity(now, event.action, region, spec.jobs)
        case "attribute":
            return land_events.change_attribute(now, event.action, region, spec.jobs)
        case "boundary":
            return land_events.draw_boundary(now, event.action, region)
        case _:
            return land_events.give_bonus(now, event.action, region, segments)


def _employer(event: EventSpec, region: Region, segments: list[str], now: Conditions) -> EmployerEvent:
    employer: Employer = event.action
    if employer.segment is None and len(segments) > 1:
        raise InputError(f"say which 'segment' it belongs to: {', '.join(segments)}.")
    segment = segments.index(require_known(employer.segment or segments[0], segments, "segment"))
    chosen = select_zones(employer.zones, region, now) >= 0
    opens, area = event.kind == "open_employer", region.zones.area
    weights = area if opens or segment >= len(region.jobs) else region.jobs[segment]
    jobs = round_to_total(employer.jobs * land_events.spread(np.where(chosen, 0, -1), weights, area))
    return EmployerEvent(event.year, segment, jobs if opens else -jobs, chosen, employer.additional)

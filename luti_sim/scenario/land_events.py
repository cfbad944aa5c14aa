"""Events on capacity, attributes and utility."""

from dataclasses import replace

import numpy as np
import pandas as pd

from luti_sim.arrays import Floats, Ints, ratio
from luti_sim.errors import InputError, examples, require_known
from luti_sim.files.cells import as_numbers
from luti_sim.region.region import Region
from luti_sim.scenario.conditions import Conditions, zone_formula
from luti_sim.scenario.event_spec import AttributeChange, Bonus, Boundary, Change
from luti_sim.scenario.selection import select_zones
from luti_sim.scenario.spec import AgentSpec


def base_capacity(spec: AgentSpec, region: Region, attributes: dict[str, np.ndarray]) -> Floats:
    if spec.capacity is None:
        return np.full(len(region.zones.finest), np.inf)
    return zone_formula(spec.capacity, region, attributes)


def zone_size(spec: AgentSpec, region: Region, attributes: dict[str, np.ndarray], capacity: Floats) -> Floats:
    known = attributes if spec.capacity is None else {**attributes, "capacity": capacity}
    return zone_formula(spec.size or "1", region, known)


def change_capacity(now: Conditions, event: Change, region: Region, spec: AgentSpec) -> Conditions:
    groups = select_zones(event.zones, region, now)
    unlimited = np.isinf(now.capacity)
    if event.set is None and unlimited[groups >= 0].any():
        raise InputError("these zones have no capacity to add to or scale. Give 'capacity' under 'jobs', or use 'set'.")
    changed = _changed(np.where(unlimited, region.jobs.sum(axis=0), now.capacity), event, groups, region, summed=True)
    if (changed < 0).any():
        raise InputError(f"this leaves a negative capacity in {examples(region.zones.finest.ids[changed < 0])}.")
    return _with_space(now, dict(now.attributes), np.where(groups >= 0, changed, now.capacity), event, region, spec)


def change_attribute(now: Conditions, event: AttributeChange, region: Region, spec: AgentSpec) -> Conditions:
    old = now.attributes[require_known(event.name, now.attributes, "attribute")]
    groups = select_zones(event.zones, region, now)
    aggregate = region.attributes[event.name].aggregate
    if aggregate != "category":
        new = _changed(old, event, groups, region, summed=aggregate == "sum")
    elif event.set is None:
        raise InputError(f"'{event.name}' is a category, which can only be 'set'.")
    else:
        new = np.where(groups >= 0, require_known(event.set, np.unique(old), "base-year category"), old)
    attributes = {**now.attributes, event.name: new}
    capacity = now.capacity
    if spec.capacity:
        gained = base_capacity(spec, region, attributes) - base_capacity(spec, region, dict(now.attributes))
        capacity = (capacity + gained).clip(0)
    return _with_space(now, attributes, capacity, event, region, spec)


def draw_boundary(now: Conditions, event: Boundary, region: Region) -> Conditions:
    return replace(now, barred=now.barred | (select_zones(event.inside, region, now) < 0))


def give_bonus(now: Conditions, event: Bonus, region: Region, segments: list[str]) -> Conditions:
    named = [require_known(name, segments, "segment") for name in event.segments or segments]
    given = np.outer(np.isin(segments, named), select_zones(event.zones, region, now) >= 0)
    return replace(now, bonus=now.bonus + event.utility * given)


def spread(groups: Ints, weights: Floats, area: Floats) -> Floats:
    """Each zone's share of its group: by weight, or by area where the group has none. Zero outside the groups."""
    by_weight, by_area = (np.bincount(groups + 1, values).astype(float)[groups + 1] for values in (weights, area))
    return np.where(by_weight > 0, ratio(weights, by_weight), area / by_area) * (groups >= 0)


def _changed(old: Floats, event: Change, groups: Ints, region: Region, *, summed: bool) -> Floats:
    chosen, area = groups >= 0, region.zones.area
    if event.scale is not None:
        return np.where(chosen, old * event.scale, old)
    amount = event.add if event.add is not None else float(as_numbers(pd.Series([event.set]), ".")[0])
    if np.isnan(amount):
        raise InputError("'set' needs a number.")
    part = np.ones(len(old))
    if summed:
        if event.per is None and amount and (count := len(np.unique(groups[chosen]))) > 1:
            raise InputError(
                f"{count:,} zones are selected. Say whether {amount:,g} is for each ('per: zone') "
                "or for all together ('per: selection')."
            )
        together = np.where(chosen, 0, -1) if event.per == "selection" else groups
        part = spread(together, area if amount > 0 and event.add is not None else old.clip(0), area)
    return np.where(chosen, amount * part + (0 if event.add is None else old), old)


def _with_space(
    now: Conditions, attributes: dict[str, np.ndarray], capacity: Floats, event: Change, region: Region, spec: AgentSpec
) -> Conditions:
    """Scaling gives more or less of the space that is there; setting or adding more opens new space."""
    before = zone_size(spec, region, dict(now.attributes), now.capacity)
    after = zone_size(spec, region, attributes, capacity)
    new_space = np.zeros(len(before))
    if event.scale is None:
        grown = capacity > now.capacity
        new_share = 1 - np.divide(now.capacity, capacity, out=np.ones(len(before)), where=grown)
        # Where the size term does not see the added capacity, its share of the zone stands for the new space.
        new_space = np.where(after == before, before * new_share, (after - before).clip(0))
        after = np.minimum(after, before)
    factor = ratio(after, before, otherwise=1.0)
    return replace(
        now,
        attributes=attributes,
        capacity=capacity,
        kept=now.kept * factor,
        opened=now.opened * factor + new_space,
        cut=now.cut | (capacity < now.capacity),
    )

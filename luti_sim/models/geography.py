"""What does not depend on the jobs, at one level under one year's conditions: computed once, shared by replications."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from luti_sim.arrays import Floats
from luti_sim.network import accessibility
from luti_sim.network.accessibility import Index
from luti_sim.region.levels import Level
from luti_sim.region.travel import Travel, coarse_times, distance_to
from luti_sim.scenario.conditions import Conditions
from luti_sim.scenario.scenario import Scenario
from luti_sim.scenario.variable_spec import VariableSpec


@dataclass(frozen=True, eq=False)
class Geography:
    scenario: Scenario
    level: Level
    conditions: Conditions
    memory: dict[Hashable, Any] = field(default_factory=dict)
    """Results by what they were computed from. Other levels and years of the scenario share it."""

    @classmethod
    def base(cls, scenario: Scenario, level: Level | None = None) -> "Geography":
        return cls(scenario, level or scenario.region.zones.finest, scenario.timeline.conditions[scenario.years[0]])

    def at(self, level: Level) -> "Geography":
        return replace(self, level=level)

    def in_year(self, year: int) -> "Geography":
        return replace(self, conditions=self.scenario.timeline.conditions[year])

    def given(self, name: str) -> np.ndarray:
        """Area, capacity, an attribute, or the ids of a level's zones."""
        return self._remembered((name, self.level, self.conditions), lambda: self._given(name))

    def to_places(self, variable: VariableSpec) -> Floats:
        """A time or distance to the nearest place, or the places within a radius, averaged over the finest zones."""
        places = self.conditions.places[variable.argument]
        key = (variable, places, None if variable.distance_to else self.conditions.travel)
        finest = self._remembered(key, lambda: self._to_places(variable, places.xy))
        return self._remembered((*key, self.level), lambda: self.level.mean(finest, self._average_weights()))

    def index(self, variable: VariableSpec, *, own_zone: bool) -> Index:
        """The accessibility index, ready for any opportunities."""
        key = (variable, own_zone, self.level, self.conditions.travel)
        return self._remembered(key, lambda: self._index(variable, own_zone))

    def times(self) -> Floats:
        """Minutes between this level's zones."""
        return coarse_times(self._travel.zone_times, self.level, self._average_weights())

    @property
    def _travel(self) -> Travel:
        return self.conditions.travel or self.scenario.region.travel()

    def _remembered(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if key not in self.memory:
            self.memory[key] = compute()
        return self.memory[key]

    def _given(self, name: str) -> np.ndarray:
        region, level = self.scenario.region, self.level
        zones = region.zones
        if name in zones.levels:
            return level.dominant(zones.levels[name].ids.to_numpy(dtype=str)[zones.levels[name].of_finest], zones.area)
        if name in {"area", "capacity"}:
            return level.sum(zones.area if name == "area" else self.conditions.capacity)
        values, attribute = self.conditions.attributes[name], region.attributes[name]
        if attribute.aggregate == "category":
            return level.dominant(values, zones.area)
        if attribute.aggregate == "mean":
            return level.mean(values, self._weights(attribute.weight or "zones", self.conditions))
        return level.sum(values)

    def _weights(self, name: str, conditions: Conditions) -> Floats:
        area = self.scenario.region.zones.area
        known = {"area": area, "jobs": self.scenario.jobs.sum(axis=0), "zones": np.ones(len(area))}
        return known[name] if name in known else conditions.attributes[name]

    def _average_weights(self) -> Floats:
        return self._weights(self.scenario.spec.average_by, self.scenario.timeline.conditions[self.scenario.years[0]])

    def _to_places(self, variable: VariableSpec, xy: Floats) -> Floats:
        if variable.distance_to:
            return distance_to(self.scenario.region.zones, xy)
        if variable.sum_within:
            nodes = self._travel.place_nodes(xy)[0]
            return self._travel.within(nodes, minutes=variable.minutes, km=variable.km).sum(axis=1, dtype=float)
        return self._travel.time_to(xy) if variable.time_to else self._travel.road_time_to(xy)

    def _index(self, variable: VariableSpec, own_zone: bool) -> Index:
        if variable.shimbel:
            return accessibility.shimbel(self.times(), own_zone=own_zone, normalise=variable.normalise)
        if variable.decay:
            return accessibility.hansen(self.times(), variable.decay, own_zone=own_zone)
        if variable.cumulative and variable.minutes:
            return accessibility.cumulative(self.times(), variable.minutes, own_zone=own_zone)
        travel = self._travel
        reached = self._remembered(
            ("within", variable.minutes, variable.km, travel),
            lambda: travel.within(travel.zone_nodes[0], minutes=variable.minutes, km=variable.km),
        )
        share_reached = coarse_times(reached.astype(float), self.level, self._average_weights())
        return accessibility.weighted_sum(share_reached, own_zone=own_zone)

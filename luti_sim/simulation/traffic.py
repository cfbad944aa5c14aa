"""Travel through the years: solved every few of them, and again when the roads or the fares change."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from luti_sim.arrays import Floats
from luti_sim.errors import located
from luti_sim.models.geography import Geography
from luti_sim.models.travel import Journeys, solve_travel
from luti_sim.models.variables import Variables
from luti_sim.region.levels import Level
from luti_sim.scenario.conditions import Conditions
from luti_sim.scenario.scenario import Scenario
from luti_sim.scenario.travel_spec import TrafficSpec


def has_travel(scenario: Scenario) -> bool:
    return bool(scenario.spec.commuting or scenario.spec.traffic or scenario.hooks.travel_model)


class Traffic:
    """One replication's travel. A year's choices are made on the last times that were solved before them."""

    def __init__(self, free: Geography, base: Journeys | None = None) -> None:
        """`free` is the finest level's base year, on empty roads."""
        self._free, self._solved_under = free, free.conditions
        self._counts: Mapping[str, Floats] = {}
        self._last = self._base = base or self._solve(free.year, None)
        self.timeline = {free.year: self._congested(free.conditions)}
        """The conditions of the years so far, with congested times."""
        self.solutions = {free.year: self._base.outcome}
        """What was solved for the agents at the end of each scheduled year."""

    def restarted(self) -> "Traffic":
        traffic = Traffic(self._free, self._base)
        traffic.timeline[self._free.year] = self.timeline[self._free.year]
        return traffic

    @property
    def figures(self) -> pd.DataFrame:
        return pd.DataFrame([{"year": year, **each.figures} for year, each in self.solutions.items()])

    def begin_year(self, year: int) -> None:
        free, before = self._free.timeline[year], self.timeline[year - 1]
        if free.travel is not self._solved_under.travel or free.transit is not self._solved_under.transit:
            self._last = self._solve(year, self._last)
        # Years between which nothing changed share one object, and so share all that was computed from it.
        same = free is self._free.timeline[year - 1] and before.travel is self._last.times
        self.timeline[year] = before if same else self._congested(free)

    def end_year(self, year: int, counts: Mapping[str, Floats], level: Level) -> None:
        scenario = self._free.scenario
        if (
            year == scenario.years[-1]
            or not (year - scenario.years[0]) % (scenario.spec.traffic or TrafficSpec()).every
        ):
            self._counts = {name: level.spread(each, scenario.base_counts(name)) for name, each in counts.items()}
            self._last = self._solve(year, self._last)
            self.solutions[year] = self._last.outcome

    def _solve(self, year: int, previous: Journeys | None) -> Journeys:
        geography = self._free.in_year(year)
        self._solved_under = geography.conditions
        with located(f"travel in {year}"):
            return solve_travel(Variables(geography, self._counts), previous)

    def _congested(self, free: Conditions) -> Conditions:
        return replace(free, travel=self._last.times)

"""The variables of one level in one year, for given jobs."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from luti_sim.arrays import Floats
from luti_sim.choice.formula import Expression, parse_expression
from luti_sim.errors import InputError, examples, located, require_known
from luti_sim.models.geography import Geography
from luti_sim.scenario.variable_spec import VariableSpec


class Variables:
    """Looks variables up by name, as `variables["population"]`, and computes each on first use.

    A value's last axis is the zone. One that depends on the jobs may have a first axis of replications.
    Values in `given` stand in for the variables of those names.
    """

    def __init__(
        self, geography: Geography, jobs: Floats, year: int, *, given: Mapping[str, Floats] | None = None
    ) -> None:
        self.geography = geography
        self.year = year
        self.zones = geography.level.ids
        self.own_jobs_read: set[str] = set()
        """The job counts of a zone that went into that same zone's values."""
        self._jobs = jobs
        self._values: dict[str, Any] = dict(given or {})
        self._own_jobs: dict[str, set[str]] = {}
        self._open: list[str] = []

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            if name in self._open:
                raise InputError(f"the variables {' -> '.join([*self._open, name])} depend on each other.")
            outer, self.own_jobs_read = self.own_jobs_read, set()
            self._open.append(name)
            try:
                values = self._compute(name)
            finally:
                self._open.pop()
                self._own_jobs[name], self.own_jobs_read = self.own_jobs_read, outer
            self._values[name] = values
        self.own_jobs_read |= self._own_jobs.get(name, set())
        return self._values[name]

    @property
    def computed(self) -> list[str]:
        """The names that have been looked up so far."""
        return list(self._values)

    def term(self, expression: Expression) -> Floats:
        """A utility term's values, which must all be finite."""
        values = expression(self.__getitem__)
        if not np.isfinite(values).all():
            zones = self.zones[~np.isfinite(values).reshape(-1, len(self.zones)).all(axis=0)]
            raise InputError(
                f"'{expression.text}' is undefined in {len(zones):,} zones of level '{self.geography.level.name}' in "
                f"{self.year} ({examples(zones)}): it takes the log of zero or less, or divides by zero. "
                "Use log1p(x) for log(x), or add a small number, as in log(x + 0.1)."
            )
        return values

    def _compute(self, name: str) -> Any:
        scenario = self.geography.scenario
        if name in scenario.spec.variables:
            return self._declared(name, scenario.spec.variables[name])
        if name in scenario.functions:
            return self._call(name, scenario.functions[name])
        counts = ["jobs", *(f"jobs.{segment}" for segment in scenario.segments)]
        if name in counts:
            self.own_jobs_read.add(name)
            return self._jobs.sum(axis=-2) if name == "jobs" else self._jobs[..., counts.index(name) - 1, :]
        given = ["area", "capacity", *scenario.region.attributes, *scenario.region.zones.levels]
        require_known(name, [*given, *counts, *scenario.spec.variables, *scenario.functions], "variable")
        if name == "capacity" and scenario.spec.jobs.capacity:
            self.own_jobs_read |= set(parse_expression(scenario.spec.jobs.capacity).names) & set(counts)
        return self.geography.given(name)

    def _declared(self, name: str, variable: VariableSpec) -> Floats:
        if variable.formula:
            values = parse_expression(variable.formula)(self.__getitem__)
            return values if values.ndim else np.full(len(self.zones), values)
        with located(f"variable '{name}'"):
            if variable.kind.endswith("_to") or variable.sum_within in self.geography.conditions.places:
                return self.geography.to_places(variable)
            opportunities = self[variable.argument]
            if opportunities.dtype.kind != "f":
                raise InputError(f"'{variable.argument}' is a category, which cannot be added up. Name an amount.")
            own_zone = variable.own_zone
            if own_zone is None:
                own_zone = not (variable.shimbel or self.own_jobs_read)
            if variable.shimbel or not own_zone:
                self.own_jobs_read.clear()
            return self.geography.index(variable, own_zone=own_zone)(opportunities)

    def _call(self, name: str, function: Callable[..., Any]) -> Floats:
        values = np.asarray(function(self), dtype=float)
        if values.shape not in {(len(self.zones),), (*self._jobs.shape[:-2], len(self.zones))}:
            raise InputError(
                f"the function for '{name}' returned shape {values.shape}, but level '{self.geography.level.name}' "
                f"has {len(self.zones):,} zones. Return one value per zone, along the last axis."
            )
        return values

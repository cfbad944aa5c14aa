"""A scenario: its settings checked against its region, and worked out into controls and a timeline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from luti_sim.arrays import Floats
from luti_sim.choice.formula import Expression
from luti_sim.errors import InputError, Problems, located
from luti_sim.files.settings import validate
from luti_sim.files.yaml_text import Document
from luti_sim.region.levels import Level
from luti_sim.region.region import Region, load_region, read_region
from luti_sim.scenario.controls import Controls, build_controls
from luti_sim.scenario.documents import read_scenario_file, spread_sweep, with_changes, with_parent
from luti_sim.scenario.names import check_variables, parse_utilities
from luti_sim.scenario.outlook import capacity_warnings, place_notes
from luti_sim.scenario.rates import relocation_rates
from luti_sim.scenario.spec import ScenarioSpec
from luti_sim.scenario.timeline import Timeline, base_conditions, build_timeline

Function: TypeAlias = Callable[..., Any]


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    spec: ScenarioSpec
    document: Document
    region: Region
    segments: list[str]
    jobs: Floats
    """Base-year counts by segment (new ones too) and finest zone."""
    utilities: dict[str, list[Expression]]
    controls: Controls
    relocation: Floats
    timeline: Timeline
    functions: Mapping[str, Function]
    """The user's own variables."""
    steps: Sequence[Function]
    notes: list[str]
    warnings: list[str]

    def __repr__(self) -> str:
        return f"<Scenario {self.name}: {self.region.spec.name}, {self.years[0]} to {self.years[-1]}>"

    @property
    def name(self) -> str:
        return self.spec.name or "scenario"

    @property
    def years(self) -> range:
        return range(self.spec.years[0], self.spec.years[1] + 1)

    @property
    def levels(self) -> list[Level]:
        """The levels to simulate, finest first."""
        levels = self.region.zones.levels
        counted = self.region.jobs_level
        wanted = self.spec.levels or (levels if counted is self.region.zones.finest else [counted.name])
        return [level for name, level in levels.items() if name in wanted]

    def fitted_level(self, level: Level) -> Level:
        """The level whose model chooses for `level`: the finest in a scale-consistent run, else itself."""
        consistent = self.spec.coarse == "consistent" or (self.spec.coarse is None and len(self.levels) == 1)
        return self.region.zones.finest if consistent else level

    def changed(self, changes: Mapping[str, Any]) -> "Scenario":
        """A copy with other settings, by dotted path: `scenario.changed({"jobs.growth": 0.02})`."""
        region = None if "region" in changes else self.region
        return _build(with_changes(self.document, changes), region, self.functions, self.steps, Problems())

    def sweep(self) -> list["Scenario"]:
        """One scenario for each point of the sweep's grid."""
        region = None if "region" in self.spec.sweep else self.region
        documents = spread_sweep(self.document, self.spec.sweep)
        return [_build(document, region, self.functions, self.steps, Problems()) for document in documents]


ScenarioSource: TypeAlias = str | Path | Mapping[str, Any] | Scenario


def load_scenario(
    source: ScenarioSource,
    *,
    region: Region | None = None,
    variables: Mapping[str, Function] | None = None,
    steps: Sequence[Function] = (),
) -> Scenario:
    """Read a scenario file, or the same settings as a dict. `region` stands in for the one that they name."""
    if isinstance(source, Scenario) and not (region or variables or steps):
        return source
    return read_scenario(source, Problems(), region=region, variables=variables, steps=steps)


def read_scenario(
    source: ScenarioSource,
    problems: Problems,
    *,
    region: Region | None = None,
    variables: Mapping[str, Function] | None = None,
    steps: Sequence[Function] = (),
) -> Scenario:
    """Like `load_scenario`, but leaves the notes and warnings in `problems` even if there are errors."""
    if isinstance(source, Scenario):
        functions = {**source.functions, **(variables or {})}
        return _build(source.document, region or source.region, functions, (*source.steps, *steps), problems)
    if isinstance(source, Mapping):
        values = dict(source)
        if isinstance(values.get("region"), Region | Mapping):
            region = load_region(region or values["region"])
            del values["region"]
        document = with_parent(Document(values, "the scenario"))
    else:
        document = read_scenario_file(Path(source))
    return _build(document, region, dict(variables or {}), tuple(steps), problems)


def _build(
    document: Document,
    region: Region | None,
    functions: Mapping[str, Function],
    steps: Sequence[Function],
    problems: Problems,
) -> Scenario:
    where = document.where
    with problems.caught():
        if region is not None:
            problems.notes += region.notes
        elif isinstance(document.values.get("region"), str | Path):
            region = read_region(document.values["region"], problems)
        else:
            raise InputError(f"{where('region')}: 'region' is required. Give the path of the region file.")
    with problems.caught():
        spec = validate(ScenarioSpec, document)
    if problems.stopped or region is None:
        raise InputError(*problems.found)

    zones, agent = region.zones, spec.jobs
    segments = list(dict.fromkeys([*region.segments, *agent.new_segments]))
    jobs = np.pad(region.jobs, ((0, len(segments) - len(region.segments)), (0, 0)))
    years = range(spec.years[0], spec.years[1] + 1)
    with problems.caught(), located(where("levels")):
        for name in spec.levels or []:
            zones.level(name)
    with problems.caught():
        check_variables(spec, region, segments, functions, where)
    with problems.caught(), located(f"{where('jobs', 'utility')}: 'utility'"):
        utilities = parse_utilities(spec, region, segments, functions)
    with problems.caught(), located(f"{where('jobs', 'relocation')}: 'relocation'"):
        rates = relocation_rates(agent, segments, zones, problems)
    timeline = Timeline({}, [])
    with problems.caught():
        timeline = Timeline(dict.fromkeys(years, base := base_conditions(spec, region, segments, where)), [])
        timeline = build_timeline(spec, region, segments, base, where)
    with problems.caught(), located(where("jobs", "totals" if agent.totals else "growth")):
        whole = Level("region", pd.Index([region.spec.name]), [""], np.zeros(1, dtype=np.int64), len(zones.finest))
        areas = zones.level(agent.totals_level) if agent.totals_level else whole
        controls = _with_employers(build_controls(agent, years, segments, jobs, areas), timeline, years, segments)
        problems.warnings += capacity_warnings(controls, timeline, jobs, zones.finest)
    with problems.caught():
        problems.notes += place_notes(spec, region, where)
    problems.raise_any()
    return Scenario(
        spec=spec,
        document=document,
        region=region,
        segments=segments,
        jobs=jobs,
        utilities=utilities,
        controls=controls,
        relocation=rates,
        timeline=timeline,
        functions=functions,
        steps=steps,
        notes=problems.notes,
        warnings=problems.warnings,
    )


def _with_employers(controls: Controls, timeline: Timeline, years: range, segments: list[str]) -> Controls:
    """Add the additional employers to the totals, and check that the others fit within them."""
    totals, anchored = controls.totals.copy(), np.zeros((len(segments), controls.areas.finest_count))
    for index, year in enumerate(years):
        for event in (event for event in timeline.employers if event.year == year):
            anchored[event.segment] = (anchored[event.segment] + event.jobs).clip(0)
            if event.additional:
                totals[index:, event.segment] += controls.areas.sum(event.jobs)
        if (short := (controls.areas.sum(anchored) > totals[index]).any(axis=1)).any():
            raise InputError(
                f"in {year} the employers that events open or close do not fit within the total of segment "
                f"'{segments[short.argmax()]}'. Raise the total, or change 'additional' on the event."
            )
    return Controls(totals, controls.areas)

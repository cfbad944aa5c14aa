"""From a scenario to a finished run."""

import platform
from functools import cache
from importlib.metadata import version

import geopandas

from luti_sim.choice.model import LogitModel
from luti_sim.errors import InputError, Problems
from luti_sim.files.sources import input_hashes
from luti_sim.models.diagnostics import loop_gains, model_warnings, surplus_units
from luti_sim.models.downscaling import base_geography
from luti_sim.models.location import LocationModel
from luti_sim.region.zones import Zones
from luti_sim.scenario.scenario import Scenario
from luti_sim.simulation.ensemble import Progress, expected_jobs, run_ensemble
from luti_sim.simulation.loop import Simulator
from luti_sim.simulation.run import LevelRecord, Manifest, Run

MAX_COUNTS = 1_000_000_000
RECORDED_PACKAGES = ("luti-sim", "numpy", "scipy", "numba", "pandas", "pandana", "choicemodels")


def prepare_levels(scenario: Scenario) -> list[Simulator]:
    """Fit every level and route every year's network, so that any fault shows before the first draw."""
    geography, problems, simulators = base_geography(scenario), Problems(), []
    model_at = cache(lambda level: LocationModel(geography.at(level)))
    for level in scenario.levels:
        with problems.caught():
            simulators.append(Simulator(model_at(scenario.fitted_level(level)), level))
    problems.raise_any()
    return simulators


def models_of(simulators: list[Simulator]) -> list[LogitModel]:
    return [fitted for model in dict.fromkeys(each.model for each in simulators) for fitted in model.models]


def run_scenario(
    scenario: Scenario, *, expected: bool = False, workers: int | None = None, progress: Progress | None = None
) -> Run:
    spec, region = scenario.spec, scenario.region
    replications = 1 if expected else spec.replications
    counts = replications * len(scenario.years) * len(scenario.segments) * sum(map(len, scenario.levels))
    if counts > MAX_COUNTS:
        raise InputError(
            f"this run would keep {counts:,} counts (replications x years x segments x zones); the limit is "
            f"{MAX_COUNTS:,}. Use fewer replications, years or levels."
        )
    simulators = prepare_levels(scenario)
    ensembles, records, uncalibrated = {}, {}, {}
    for simulator in simulators:
        model, name = simulator.model, simulator.level.name
        ensembles[name] = run_ensemble(
            simulator, replications, spec.seed, expected=expected, workers=workers, progress=progress
        )
        records[name] = LevelRecord(
            fitted_level=model.level.name,
            gain=loop_gains(model, model.calibrate(model.estimates()))[0],
            terms=simulator.terms,
            surplus_units=surplus_units(model),
            area_starts=simulator.areas.starts_in(simulator.level).tolist(),
        )
        if spec.jobs.calibrate and len(simulators) > 1:
            jobs = expected_jobs(LocationModel(model.geography, model.models, calibrate=False), simulator.level)
            uncalibrated[name] = jobs[-1] - jobs[0]
    models = models_of(simulators)
    manifest = Manifest(
        name=scenario.name,
        region=region.spec.name,
        jobs_label=region.spec.jobs_label,
        credits=region.spec.credits,
        years=spec.years,
        seed=spec.seed,
        replications=replications,
        expected=expected,
        calibrated=spec.jobs.calibrate,
        segments=scenario.segments,
        levels=list(region.zones.levels),
        simulated=records,
        notes=scenario.notes + _method_notes(scenario),
        warnings=scenario.warnings + model_warnings(models),
        settings=spec.model_dump(mode="json"),
        region_settings=region.spec.model_dump(mode="json"),
        inputs=region.inputs | input_hashes(spec),
        versions={"python": platform.python_version(), **{name: version(name) for name in RECORDED_PACKAGES}},
    )
    return Run(manifest, zone_table(region.zones), models, ensembles, uncalibrated)


def zone_table(zones: Zones) -> geopandas.GeoDataFrame:
    columns: dict[str, object] = {}
    for name, level in zones.levels.items():
        columns[f"{name}_id"] = level.ids.take(level.of_finest)
        columns[f"{name}_name"] = [level.labels[zone] for zone in level.of_finest]
    return geopandas.GeoDataFrame(columns | {"km2": zones.area}, geometry=zones.shapes, crs=zones.projection.metric)


def _method_notes(scenario: Scenario) -> list[str]:
    finest, counted, notes = scenario.region.zones.finest, scenario.region.jobs_level, []
    if counted is not finest:
        notes.append(f"Jobs are counted by {counted.name}. Within each, their base-year place is the model's estimate.")
    if borrowing := [level.name for level in scenario.levels if scenario.fitted_level(level) is not level]:
        notes.append(
            f"The run is scale-consistent at {', '.join(borrowing)}: it sums the {finest.name} model's chances."
        )
    # Functions cannot be stored with the settings, so at least their names are.
    steps = [getattr(step, "__name__", "a step") for step in scenario.steps]
    own = {"variables": list(scenario.functions), "steps": steps}
    return notes + [f"These {kind} were given in Python: {', '.join(names)}." for kind, names in own.items() if names]

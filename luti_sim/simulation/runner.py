"""From a scenario to a finished run."""

import platform
from importlib.metadata import version

import geopandas

from luti_sim.errors import InputError, Problems
from luti_sim.files.sources import input_hashes
from luti_sim.models.diagnostics import loop_gains, model_warnings, surplus_units
from luti_sim.models.geography import Geography
from luti_sim.models.location import LocationModel
from luti_sim.region.zones import Zones
from luti_sim.scenario.scenario import Scenario
from luti_sim.simulation.ensemble import Progress, run_ensemble
from luti_sim.simulation.loop import Simulator
from luti_sim.simulation.run import LevelRecord, Manifest, Run

MAX_COUNTS = 1_000_000_000
RECORDED_PACKAGES = ("luti-sim", "numpy", "scipy", "numba", "pandas", "pandana", "choicemodels")


def prepare_levels(scenario: Scenario) -> list[Simulator]:
    """Fit every level and route every year's network, so that any fault shows before the first draw."""
    geography, problems, simulators = Geography.base(scenario), Problems(), []
    for level in scenario.levels:
        with problems.caught():
            simulators.append(Simulator(LocationModel(geography.at(level))))
    problems.raise_any()
    return simulators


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
            gain=loop_gains(model, model.calibrate(model.estimates()))[0],
            terms=simulator.terms,
            surplus_units=surplus_units(model),
            area_starts=simulator.areas.starts_in(simulator.level).tolist(),
        )
        if spec.jobs.calibrate and len(simulators) > 1:
            plain = Simulator(LocationModel(model.geography, model.models, calibrate=False))
            jobs = run_ensemble(plain, 1, spec.seed, expected=True).history.jobs[0]
            uncalibrated[name] = jobs[-1] - jobs[0]
    models = [model for simulator in simulators for model in simulator.model.models]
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
        notes=scenario.notes + _python_notes(scenario),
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


def _python_notes(scenario: Scenario) -> list[str]:
    """Functions cannot be stored with the settings, so at least their names are."""
    steps = [getattr(step, "__name__", "a step") for step in scenario.steps]
    own = {"variables": list(scenario.functions), "steps": steps}
    return [f"These {kind} were given in Python: {', '.join(names)}." for kind, names in own.items() if names]

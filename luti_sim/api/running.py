"""Check and run a scenario."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from luti_sim.analysis.history.learning import with_learning
from luti_sim.analysis.indicators import indicators
from luti_sim.analysis.levels import compare_levels
from luti_sim.analysis.sources import uncertainty_sources
from luti_sim.api.results import COMPARISON, compare
from luti_sim.errors import InputError, Problems
from luti_sim.files.atomic import require_free, staged
from luti_sim.reporting.exports import write_csv
from luti_sim.reporting.findings import run_findings, run_warnings
from luti_sim.reporting.report import write_report
from luti_sim.reporting.screen import Screen
from luti_sim.reporting.tables import level_listing
from luti_sim.scenario.scenario import Hooks, Scenario, ScenarioSource, load_scenario, read_scenario
from luti_sim.simulation.folder import MANIFEST, write_run
from luti_sim.simulation.preparation import fit_scenario
from luti_sim.simulation.run import Run
from luti_sim.simulation.runner import run_scenario


def check(scenario: ScenarioSource, *, quiet: bool = False) -> pd.DataFrame:
    """Every problem in a scenario and its region, as rows of `severity` (error, warning or note) and `message`."""
    problems = Problems()
    with problems.caught():
        loaded = read_scenario(scenario, problems, None, Hooks())
        for each in loaded.sweep() if loaded.spec.sweep else [loaded]:
            fitted = fit_scenario(each)
            for simulator in fitted.simulators.values():
                simulator.look_ahead()
            problems.warnings += each.warnings + fitted.warnings
    kinds = {"error": problems.found, "warning": list(dict.fromkeys(problems.warnings)), "note": problems.notes}
    screen = Screen(quiet=quiet)
    screen.caveats(kinds["note"], kinds["warning"])
    screen.say(problems.found, "Error: ", "red")
    screen.heading(f"Errors: {len(problems.found)}. Warnings: {len(kinds['warning'])}.")
    rows = [(severity, message) for severity, messages in kinds.items() for message in messages]
    return pd.DataFrame(rows, columns=["severity", "message"])


def simulate(
    scenario: ScenarioSource,
    out: str | Path | None = None,
    *,
    levels: Sequence[str] | None = None,
    replications: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    expected: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
) -> Run:
    """Run one scenario, and return the whole run. With `out`, also write its folder and report."""
    if out is not None:
        require_free(Path(out), overwrite=overwrite, marker=MANIFEST)
    if workers is not None and workers < 1:
        raise InputError(f"'workers' must be at least 1, not {workers}.")
    loaded = with_options(load_scenario(scenario), levels=levels, replications=replications, seed=seed)
    if loaded.spec.sweep:
        raise InputError("this scenario is a sweep of several. Use run, or simulate each of scenario.sweep().")
    screen = Screen(quiet=quiet)
    with screen.progress() as progress:
        result = run_scenario(with_learning(loaded), expected=expected, workers=workers, progress=progress)
    if quiet and out is None:
        return result
    compared = compare_levels(result)
    if out is not None:
        with staged(Path(out), overwrite=overwrite, marker=MANIFEST) as draft:
            write_run(result, draft)
            write_csv(compared.summary, draft / "levels.csv")
            write_csv(compared.zones, draft / "levels_by_zone.csv")
            write_csv(indicators(result), draft / "indicators.csv")
            write_csv(uncertainty_sources(result), draft / "uncertainty.csv")
            write_report(draft / "report.html", result, compared)
    screen.heading(f"{result.manifest.region}: {result.name}")
    screen.caveats(result.manifest.notes, run_warnings(result))
    screen.say(run_findings(result, compared), "- ")
    screen.show(level_listing(compared.headline))
    if out is not None:
        screen.heading(f"Report: {Path(out) / 'report.html'}")
    return result


def run(
    scenario: ScenarioSource,
    out: str | Path | None = None,
    *,
    levels: Sequence[str] | None = None,
    replications: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    expected: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
) -> pd.DataFrame:
    """Run a scenario, and return its outcomes. With `out`, also write its folder and report.

    A sweep gets a folder under `out` for each of its runs and one for their comparison, and a `scenario` column.
    """
    if out is not None and Path(out, MANIFEST).exists():
        require_free(Path(out), overwrite=overwrite, marker=MANIFEST)
    loaded = with_options(load_scenario(scenario), levels=levels, replications=replications, seed=seed)
    if not loaded.spec.sweep:
        return simulate(loaded, out, workers=workers, expected=expected, overwrite=overwrite, quiet=quiet).outcomes

    scenarios = loaded.sweep()
    names = [
        f"{number:02}-{re.sub(r'[^A-Za-z0-9.]+', '-', each.name)[:60]}" for number, each in enumerate(scenarios, 1)
    ]
    *folders, joint = [None if out is None else Path(out, name.rstrip(".-")) for name in [*names, "comparison"]]
    for folder in filter(None, [*folders, joint]):
        require_free(folder, overwrite=overwrite, marker=COMPARISON if folder == joint else MANIFEST)
    runs = [
        simulate(each, folder, workers=workers, expected=expected, overwrite=overwrite, quiet=quiet)
        for each, folder in zip(scenarios, folders, strict=True)
    ]
    try:
        compare(*runs, out=joint, overwrite=overwrite, quiet=quiet)
    except InputError as error:
        Screen(quiet=quiet).caveats([f"The runs are not compared: {error.problems[0]}"], [])
    return pd.concat([each.outcomes.assign(scenario=each.name) for each in runs], ignore_index=True)


def with_options(scenario: Scenario, **options: object) -> Scenario:
    """The scenario with the settings that a command's options replace."""
    changes = {name: value for name, value in options.items() if value is not None}
    return scenario.changed(changes) if changes else scenario

"""The back-test."""

from pathlib import Path

import pandas as pd

from luti_sim.analysis.history.backtest import Backtest, run_backtest
from luti_sim.api.running import with_options
from luti_sim.api.studies import write_study
from luti_sim.files.atomic import require_free
from luti_sim.reporting.backtest_report import backtest_findings, score_listing, write_backtest_report
from luti_sim.reporting.screen import Screen
from luti_sim.scenario.scenario import ScenarioSource, load_scenario

BACKTEST = "backtest.json"


def backtest_study(
    scenario: ScenarioSource,
    out: str | Path | None = None,
    *,
    start: int | None = None,
    end: int | None = None,
    replications: int | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> Backtest:
    """Forecast one observed year from an earlier one, by default the last from the first, and return all the tables."""
    if out is not None:
        require_free(Path(out), overwrite=overwrite, marker=BACKTEST)
    loaded, screen = with_options(load_scenario(scenario), replications=replications), Screen(quiet=quiet)
    with screen.progress() as progress:
        result = run_backtest(loaded, start, end, progress)
    if out is not None:
        record = {"settings": result.scenario.spec.model_dump(mode="json"), "inputs": loaded.region.inputs}
        write_study(
            Path(out), BACKTEST, record, result.tables, lambda path: write_backtest_report(path, result), overwrite
        )
    screen.caveats(result.notes, [])
    screen.heading(f"{loaded.region.spec.name}: the back-test")
    screen.say(backtest_findings(result), "- ")
    screen.show(score_listing(result, finest_only=True))
    if out is not None:
        screen.heading(f"Report: {Path(out) / 'report.html'}")
    return result


def backtest(
    scenario: ScenarioSource,
    out: str | Path | None = None,
    *,
    start: int | None = None,
    end: int | None = None,
    replications: int | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> pd.DataFrame:
    """Like `backtest_study`, but returns only the scores."""
    return backtest_study(
        scenario, out, start=start, end=end, replications=replications, overwrite=overwrite, quiet=quiet
    ).scores

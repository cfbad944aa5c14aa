"""Fit a scenario's location models."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from luti_sim.api.running import with_options
from luti_sim.choice.model import coefficient_table, save_models
from luti_sim.files.atomic import staged
from luti_sim.reporting.screen import Screen
from luti_sim.reporting.tables import coefficient_listings
from luti_sim.scenario.scenario import ScenarioSource, load_scenario
from luti_sim.simulation.preparation import fit_scenario


def fit(
    scenario: ScenarioSource,
    out: str | Path | None = None,
    *,
    levels: Sequence[str] | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> pd.DataFrame:
    """Fit each segment at each level, and return the coefficients. `out` is a file for the models."""
    loaded = with_options(load_scenario(scenario), levels=levels)
    fitted = fit_scenario(loaded)
    models = fitted.models
    if out is not None:
        with staged(Path(out), overwrite=overwrite) as draft:
            save_models(models, draft)
    table, screen = coefficient_table(models), Screen(quiet=quiet)
    screen.caveats(loaded.notes + fitted.notes, fitted.warnings)
    for listing in coefficient_listings(table):
        screen.show(listing)
    return table

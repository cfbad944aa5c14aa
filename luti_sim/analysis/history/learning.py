"""A scenario's dynamics and shocks, learned from the years before its own."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from luti_sim.analysis.history.dynamics import Evidence
from luti_sim.analysis.history.hindcast import Period, hindcast, observed_years
from luti_sim.analysis.history.shock_sizes import learn_shocks
from luti_sim.errors import InputError
from luti_sim.models.downscaling import downscaled
from luti_sim.scenario.forecast_spec import DynamicsSpec
from luti_sim.scenario.scenario import Scenario
from luti_sim.simulation.preparation import fit_scenario


def with_learning(scenario: Scenario) -> Scenario:
    """What the scenario states stays. Its notes say what was learned, and what is assumed."""
    scenario = downscaled(scenario)  # which builds it anew, and so must come first
    notes, base, spec = [], scenario.years[0], scenario.spec
    for name, agents in scenario.agents.items():
        label, years = scenario.region.label(name), [y for y in observed_years(scenario.region, name) if y < base]
        if not (years and spec.learn):
            assumed = ["the size of the shocks is a default from other regions"] * (
                spec.uncertainty.shocks and not agents.spec.shocks
            )
            assumed += ["the strength of their response is uncertain"] * (
                spec.uncertainty.coefficients and not agents.spec.dynamics
            )
            notes += [f"Nothing is learned from earlier years for {label}, so {', and '.join(assumed)}."] * bool(
                assumed
            )
        elif not (agents.spec.dynamics and agents.spec.shocks):
            # With three years or more, the first half gives the trend whose persistence the second half shows.
            start = min(years[1:] or years, key=lambda year: abs(2 * year - years[0] - base))
            with threadpool_limits(1):
                scenario, note = _learned(scenario, Period.of(scenario.region, name, start, base))
            notes.append(f"From {start} to {base}, for {label}: {note}")
    return replace(scenario, notes=scenario.notes + notes)


def evidence_of(past: Scenario, period: Period) -> Evidence:
    """From the finest level's model, whichever levels the scenario simulates."""
    finest = replace(past, spec=past.spec.model_copy(update={"levels": [period.level.name], "coarse": "consistent"}))
    [simulator] = fit_scenario(finest).simulators.values()
    return Evidence(simulator, period)


def describe(dynamics: DynamicsSpec) -> str:
    known = dynamics.response_error is not None or dynamics.response == 0
    parts = [
        f"the response is {dynamics.response:.2f} of the cross-section's"
        + ("" if known else ", but too little changed to be sure of it")
    ]
    parts += [f"constants fade by {dynamics.fade:.1%} a year"] * bool(dynamics.fade)
    if dynamics.zone_trend or dynamics.area_trend:
        parts.append(
            f"{dynamics.zone_trend:.0%} of a zone's trend persists, and {dynamics.area_trend:.0%} of its area's"
        )
    parts += [f"growth goes with {', '.join(dynamics.drift)}"] * bool(dynamics.drift)
    return "; ".join(parts if len(parts) > 1 else [*parts, "no trend or drift beats constant shares"])


def _learned(scenario: Scenario, period: Period) -> tuple[Scenario, str]:
    name, stated, everywhere = period.agent, scenario.agents[period.agent].spec, np.ones(len(period.level), dtype=bool)
    dynamics, forecast = stated.dynamics, period.constant_shares
    try:
        evidence = evidence_of(hindcast(scenario, period.start, period.end, events=False), period)
    except InputError as error:
        found = f"the model cannot be run, so no dynamics are learned ({error.problems[0]})"
    else:
        dynamics = dynamics or evidence.learn(everywhere)[0]
        forecast, found = evidence.forecast(dynamics), describe(dynamics)
    shocks = stated.shocks or learn_shocks(
        scenario.region, period, forecast, scenario.agents[name].turnover, everywhere
    )
    sizes = ", ".join(f"{spread:.1%} at {size:,.0f}" for size, spread in shocks.by_size.items())
    return scenario.with_settings(
        name, dynamics=dynamics, shocks=shocks
    ), f"{found}. A year's shock to a zone is {sizes}."

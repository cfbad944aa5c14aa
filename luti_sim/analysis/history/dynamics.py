"""How zones really changed: their response, the fading of their constants, their trends and their drift.

Each setting is tried once in an expected run, to see what it does to every zone. The observed change is then regressed
on those effects, and a group of settings is kept only if it clearly helps on areas that it was not fitted to.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from luti_sim.analysis.history.hindcast import Period
from luti_sim.arrays import Flags, Floats, Ints, shares
from luti_sim.choice.formula import parse_expression
from luti_sim.choice.logit import fit_logit, full_choice_set
from luti_sim.errors import EstimationError
from luti_sim.models.drift import larger_areas, past_year
from luti_sim.models.location import LocationModel
from luti_sim.models.variables import Variables
from luti_sim.scenario.forecast_spec import DynamicsSpec
from luti_sim.simulation.loop import Simulator

CLEARLY = 2.0  # standard errors by which a richer model must beat a simpler one
FOLDS = 5
CONSTANT_SHARES = "no response"


@dataclass(frozen=True)
class Setting:
    group: str
    name: str
    """A field of the dynamics; or, in the group `drift`, a term."""
    trial: float
    """The value that is tried, which is also the standard deviation of what is believed beforehand."""
    bounds: tuple[float, float]


class Evidence:
    """What each setting does to the period's last year, for one kind of agent."""

    def __init__(self, simulator: Simulator, period: Period) -> None:
        self.period, region = period, simulator.scenario.region
        self.levels = [level for level in region.zones.levels.values() if len(level) <= len(period.level)]
        self.blocks: Ints = min(larger_areas(region), period.level, key=len).of_finest[period.level.starts]
        model = simulator.plans[period.agent].model
        self.settings = _settings(model, period)

        def outcome(dynamics: DynamicsSpec) -> Floats:
            scenario = simulator.scenario.with_settings(period.agent, dynamics=dynamics)
            geography = replace(model.geography, scenario=scenario)
            models = [LocationModel(geography, each.agents.name, each.models) for each in simulator.models]
            counts = Simulator(models).expected_counts()[period.agent][-1].sum(axis=0)
            return period.level.sum(counts, simulator.level) + 0.1

        self._still = outcome(self._dynamics({}))
        effects = [np.log(outcome(self._dynamics({each: each.trial})) / self._still) for each in self.settings]
        self._effects = np.transpose(effects) / [each.trial for each in self.settings]

    def learn(self, zones: Flags) -> tuple[DynamicsSpec, pd.DataFrame]:
        """The dynamics that these zones support, and each candidate's held-out error against constant shares."""
        optional = list(dict.fromkeys(each.group for each in self.settings[1:]))
        candidates = [
            ("response", *groups) for count in range(len(optional) + 1) for groups in combinations(optional, count)
        ]
        errors = {groups: self._held_out_errors(groups, zones) for groups in [*candidates, ()]}
        best = candidates[0]
        for groups in [(), *candidates[1:]]:
            if _clearly_better(errors[groups], errors[best]):
                best = groups
        values, covariance = self._fit(best, zones)
        dynamics = self._dynamics(
            {each: float(f"{value:.3g}") for each, value in zip(self.settings, values, strict=True)}
        )
        # An error nearly as large as before means that the period says nothing, and the usual doubt stays.
        if best and (error := float(np.sqrt(covariance[0, 0]))) < self.settings[0].trial / 4:
            dynamics = dynamics.model_copy(update={"response_error": round(error, 3)})
        rows = [
            (" + ".join(groups) or CONSTANT_SHARES, each.sum(axis=1).mean(), groups == best)
            for groups, each in errors.items()
        ]
        return dynamics, pd.DataFrame(rows, columns=["candidate", "error", "chosen"])

    def folds(self, zones: Flags) -> list[Flags]:
        """The zones, divided into groups of whole larger areas."""
        fold = np.unique(self.blocks[zones], return_inverse=True)[1] % FOLDS
        return [np.isin(np.arange(len(zones)), np.flatnonzero(zones)[fold == each]) for each in np.unique(fold)]

    def forecast(self, dynamics: DynamicsSpec) -> Floats:
        values = [
            dynamics.drift.get(s.name, 0) if s.group == "drift" else getattr(dynamics, s.name) for s in self.settings
        ]
        return self._forecast(np.array(values))

    def _forecast(self, values: Floats) -> Floats:
        return self.period.after.sum() * shares(self._still * np.exp(self._effects @ values))

    def _dynamics(self, values: dict[Setting, float]) -> DynamicsSpec:
        fields: dict[str, Any] = {each.name: value for each, value in values.items() if each.group != "drift"}
        drift = {each.name: value for each, value in values.items() if each.group == "drift" and value}
        return DynamicsSpec(**{"response": 0.0, **fields}, drift=drift, over=self.period.years)

    def _fit(self, groups: tuple[str, ...], zones: Flags) -> tuple[Floats, Floats]:
        """A logit on the effects, drawn toward a response of 1 and nothing else. Errors are clustered by area."""
        wanted = np.array([each.group in groups for each in self.settings])
        values = np.eye(len(wanted))[0] * wanted
        prior = np.diag([each.trial**2 for each in self.settings])
        prior[0, 0] /= 4
        free = wanted & (self._effects[zones].std(axis=0) * np.sqrt(np.diag(prior)) > 1e-5)
        x, counts, offset = self._effects[zones][:, free], self.period.after[zones], np.log(self._still[zones])
        try:
            found = fit_logit(x, full_choice_set(counts, offset), [""] * free.sum())
        except EstimationError:
            return values, prior
        chances = shares(np.exp(offset + x @ found.coefficients))
        scores = (counts - counts.sum() * chances)[:, None] * (x - chances @ x)
        by_area = pd.DataFrame(scores).groupby(self.blocks[zones]).sum().to_numpy()
        # Few areas give a noisy clustered covariance, so that of the zones and of the counts' own luck is added in.
        spread = (by_area.T @ by_area * len(by_area) / max(len(by_area) - 1, 1) + scores.T @ scores) / 2
        noise, block = found.covariance @ spread @ found.covariance + found.covariance, np.ix_(free, free)
        gain = prior[block] @ np.linalg.inv(prior[block] + noise)
        values[free] += gain @ (found.coefficients - values[free])
        prior[block] -= gain @ prior[block]
        return values.clip(*np.transpose([each.bounds for each in self.settings])), prior

    def _held_out_errors(self, groups: tuple[str, ...], zones: Flags) -> Floats:
        """By level and larger area: the agents misplaced, over all that constant shares misplace at that level."""
        period, forecast = self.period, self.period.constant_shares.copy()
        for fold in self.folds(zones):
            forecast[fold] = self._forecast(self._fit(groups, zones & ~fold)[0])[fold]
        # Only these zones may be seen, so each forecast is scaled to their own total.
        misses = [
            zones * (each * period.after[zones].sum() / each[zones].sum() - period.after)
            for each in (forecast, period.before)
        ]
        errors = []
        for level in (level for level in self.levels if len(level) > self.blocks.max()):
            block = self.blocks[level.starts_in(period.level)]
            own, plain = (np.bincount(block, np.abs(level.sum(each, period.level))) for each in misses)
            errors.append(own[np.unique(self.blocks[zones])] / max(plain.sum(), 1e-9))
        return np.array(errors)


def _clearly_better(errors: Floats, others: Floats) -> bool:
    """At no level worse, and over all levels better by more than the areas' own scatter."""
    gains = (others - errors).mean(axis=0)
    margin = CLEARLY * gains.std(ddof=1) * np.sqrt(len(gains)) if len(gains) > 2 else np.inf
    return bool((errors.sum(axis=1) <= others.sum(axis=1)).all() and gains.sum() > max(margin, 0.01))


def _settings(model: LocationModel, period: Period) -> list[Setting]:
    """The response comes first."""
    agents, region = model.agents, model.geography.scenario.region
    settings = [Setting("response", "response", 1.0, (0, 2))]
    settings += [Setting("fade", "fade", 0.02, (0, 0.2))] * model.calibrated
    if past_year(region, agents.name, period.years):
        settings += [Setting("trend", name, 0.5, (-1, 1)) for name in ("zone_trend", "area_trend")]
    variables = Variables(model.geography.at(region.zones.finest))
    columns = model.columns[int(agents.counts.sum(axis=1).argmax())]
    plain = [
        column.text
        for column in columns
        if column.category is None and set(column.names) <= {*model.geography.scenario.variable_names}
    ]
    for text in dict.fromkeys([*plain, f"log1p({agents.name} / area)"]):
        if (spread := variables.term(parse_expression(text)).std()) > 1e-2:
            settings.append(Setting("drift", text, 0.01 / spread, (-1, 1)))
    return settings

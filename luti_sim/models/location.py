"""A level's location models, calibrated: from the year's variables to the attraction of each zone."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from luti_sim.arrays import Floats, ratio, shares
from luti_sim.choice.formula import Expression
from luti_sim.choice.model import LogitModel
from luti_sim.models.fitting import base_size, base_variables, fit_level, utility_columns
from luti_sim.models.geography import Geography
from luti_sim.models.variables import Variables

SHRINKAGE = 0.005  # the fitted model's part in the calibrated shares, so that an empty zone can still be chosen
LEAST_UTILITY = -500.0  # below the best zone's; any lower and a zone with room could round to no chance at all


@dataclass(frozen=True, eq=False)
class Calibration:
    """Coefficients for a block of replications, and the constants that go with each draw of them."""

    coefficients: list[Floats]
    """For each segment, replications by terms."""
    base_shares: Floats
    """The choice probabilities of the base year, by replication, segment and zone."""
    per_size: Floats
    """What a unit of size attracts in the base year by the zone's variables alone."""


@dataclass(frozen=True, eq=False)
class Attraction:
    weights: Floats
    """By replication, segment and zone; a chance is a weight over the sum."""
    log_scale: Floats
    """What was taken out of the weights to keep them in range, by replication and segment."""
    changes: dict[str, Floats]
    """Each term's change since the base year, for the terms that changed."""
    space: Floats | None
    """The utility that events on space, and bonuses, have added: by segment and zone, summed over replications."""

    @property
    def logsum(self) -> Floats:
        """The expected utility of a free choice among all zones; zero in the base year."""
        return np.log(self.weights.sum(axis=-1).clip(1e-300)) + self.log_scale


class LocationModel:
    def __init__(
        self, geography: Geography, models: list[LogitModel] | None = None, *, calibrate: bool | None = None
    ) -> None:
        scenario = geography.scenario
        self.geography, self.level = geography, geography.level
        self.models = models or fit_level(geography)
        self.calibrated = scenario.spec.jobs.calibrate if calibrate is None else calibrate
        variables = base_variables(geography)
        self.columns: list[list[Expression]] = [
            utility_columns(scenario.utilities[segment], variables) for segment in scenario.segments
        ]
        self._distinct = {column.text: column for columns in self.columns for column in columns}
        self.base_terms = {text: variables.term(column) for text, column in self._distinct.items()}
        self.size = base_size(geography)

        # An unchanged region stays put if each zone is chosen as often as it is left.
        jobs = scenario.jobs
        targets = np.where(jobs.any(axis=1, keepdims=True), jobs, jobs.sum(axis=0))
        movers = scenario.relocation * targets
        targets = np.where(movers.any(axis=1, keepdims=True), movers, targets)
        self._targets = shares(self.level.sum(targets))
        self._stated_newcomers = [not row.any() and not model.fit for row, model in zip(jobs, self.models, strict=True)]
        by_size = shares(geography.conditions.kept) * np.ones_like(jobs)
        self.ward_weights = shares(targets) + SHRINKAGE * by_size if self.calibrated else by_size
        """By segment: how the choices of a coarser zone are taken to divide among its finest zones."""
        self._ward_parts = self.level.parts(self.ward_weights)

    def estimates(self) -> list[Floats]:
        """The fitted coefficients, as a block of one replication."""
        return [model.beta[None] for model in self.models]

    def calibrate(self, coefficients: list[Floats]) -> Calibration:
        per_size, base_shares = [], []
        log_size = np.log(self.size, out=np.full(len(self.size), -np.inf), where=self.size > 0)
        for index, (beta, columns) in enumerate(zip(coefficients, self.columns, strict=True)):
            utility = beta @ np.reshape([self.base_terms[column.text] for column in columns], (-1, len(self.size)))
            fitted = softmax(utility + log_size, axis=1)
            best = np.arange(len(beta)), fitted.argmax(axis=1)
            density = fitted[best] / self.size[best[1]]
            per_size.append(density[:, None] * np.exp((utility - utility[best][:, None]).clip(LEAST_UTILITY, 200)))
            fitted = per_size[-1] * self.size
            constants = self.calibrated and not self._stated_newcomers[index]
            base_shares.append((1 - SHRINKAGE) * self._targets[index] + SHRINKAGE * fitted if constants else fitted)
        return Calibration(coefficients, np.stack(base_shares, axis=1), np.stack(per_size, axis=1))

    def attraction(self, variables: Variables, calibration: Calibration) -> Attraction:
        """The base year's shares, moved by what has changed since: the terms, the space and the bonuses."""
        changes = {text: variables.term(column) - self.base_terms[text] for text, column in self._distinct.items()}
        changes = {text: change for text, change in changes.items() if change.any()}
        weights = self._space(variables.geography, calibration)
        space = None
        if weights is None:
            weights = calibration.base_shares.copy()
        else:
            space = np.log(ratio(weights, calibration.base_shares, otherwise=1.0).clip(1e-9)).sum(axis=0)
        log_scale = np.zeros(weights.shape[:2])
        for index, (beta, columns) in enumerate(zip(calibration.coefficients, self.columns, strict=True)):
            parts = [beta[:, [k]] * changes[column.text] for k, column in enumerate(columns) if column.text in changes]
            if parts:
                utility = sum(parts[1:], parts[0])
                log_scale[:, index] = utility.max(axis=1)
                utility -= log_scale[:, [index]]
                weights[:, index] *= np.exp(np.maximum(utility, LEAST_UTILITY, out=utility), out=utility)
        return Attraction(weights, log_scale, changes, space)

    def _space(self, geography: Geography, calibration: Calibration) -> Floats | None:
        base, now, level = self.geography.conditions, geography.conditions, self.level
        if now.kept is base.kept and now.bonus is base.bonus:
            return None
        bonus = np.exp(now.bonus)
        # Summing the departures from 1 leaves the zones that no event touched exactly as they were.
        kept = 1 + level.sum(self._ward_parts * (ratio(now.kept, base.kept, otherwise=1.0) * bonus - 1))
        opened = level.sum(now.opened * bonus) * ratio(self.size, level.sum(base.kept), otherwise=1.0)
        return calibration.base_shares * kept.clip(0) + calibration.per_size * opened

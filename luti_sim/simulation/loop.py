"""The year loop, for a block of replications at one level."""

from collections.abc import Callable

import numpy as np

from luti_sim.arrays import Floats, ratio, shares
from luti_sim.models.location import Attraction, Calibration, LocationModel
from luti_sim.models.variables import Variables
from luti_sim.region.levels import Level
from luti_sim.scenario.conditions import Conditions
from luti_sim.simulation.employers import apply_employer
from luti_sim.simulation.history import History, Means
from luti_sim.simulation.inside import Inside
from luti_sim.simulation.limits import Limits, freeze, hold_back, level_limits
from luti_sim.simulation.location_choice import location_choice
from luti_sim.simulation.relocation import relocation
from luti_sim.simulation.state import State
from luti_sim.simulation.streams import Stream
from luti_sim.simulation.transition import transition
from luti_sim.simulation.user_steps import run_user_steps

SPACE_TERM = "space and bonuses"


class Simulator:
    """All that the replications of one level share."""

    def __init__(self, model: LocationModel, level: Level | None = None) -> None:
        """`level` is where zones are drawn. If it is not the model's own, the model's must be the finest."""
        self.model, self.level = model, level or model.level
        self.scenario = scenario = model.geography.scenario
        self.base_jobs = self.level.sum(scenario.jobs)
        self.rates = np.ascontiguousarray(self.level.mean(scenario.relocation, scenario.jobs))
        # Control areas finer than this level are merged into its zones.
        controls = scenario.controls
        self.areas = min(controls.areas, self.level, key=len)
        self.totals = self.areas.sum(controls.totals, controls.areas)
        self.terms = [(index, column.text) for index, columns in enumerate(model.columns) for column in columns]
        self.terms += [(index, SPACE_TERM) for index in range(len(scenario.segments))]
        self.limits: dict[Conditions, Limits] = {}
        parts = self.level.parts(model.ward_weights)
        self.model_jobs = model.level.sum(scenario.jobs)
        estimates = model.calibrate(model.estimates())
        for year, conditions in scenario.timeline.conditions.items():
            if conditions not in self.limits:
                self.limits[conditions] = level_limits(conditions, self.level, scenario.jobs, parts)
                # Routes, and finds an undefined term, before any thread starts.
                model.attraction(Variables(model.geography.in_year(year), self.model_jobs, year), estimates)

    def empty_history(self, replications: int, *, expected: bool) -> History:
        shape = (replications, len(self.scenario.years), *self.base_jobs.shape)
        return History.empty(shape, len(self.areas), expected=expected)

    def run(self, stream: Stream, calibration: Calibration, history: History, tick: Callable[[], None]) -> Means:
        """Fill the block's rows of `history`, and return the sums over the block of what is kept as means."""
        scenario, years = self.scenario, self.scenario.years
        rows = slice(stream.replications.start, stream.replications.stop)
        count, (segments, zones) = len(stream.replications), self.base_jobs.shape
        state = State(
            year=years[0],
            segments=scenario.segments,
            mobile=np.repeat(self.base_jobs[None], count, axis=0),
            anchored=np.zeros((segments, zones)),
            unplaced=np.zeros((count, segments, len(self.areas))),
            area_starts=self.areas.starts_in(self.level),
            frozen=np.zeros((count, zones)),
        )
        sums = Means(*(np.zeros((len(years), *inner, zones)) for inner in ((segments,), (), (), (len(self.terms),))))
        area_of_zone = self.areas.of_finest[self.level.starts]
        limits = self.limits[scenario.timeline.conditions[years[0]]]
        inside = Inside(self.level, self.model.level, scenario, count)
        history.jobs[rows, 0] = self.base_jobs
        sums.capacity[0] = limits.capacity(state).sum(axis=0)

        for index, year in enumerate(years[1:], 1):
            state.year, geography = year, self.model.geography.in_year(year)
            before, limits = limits, self.limits[geography.conditions]
            freeze(state, before, limits, expected=stream.expected)
            employers = [event for event in scenario.timeline.employers if event.year == year]
            for event in employers:
                apply_employer(state, event, self.level, scenario.jobs, expected=stream.expected)
            bonus = run_user_steps(state, stream, scenario.steps, geography.at(self.level)) if scenario.steps else None
            start = state.jobs
            if employers or scenario.steps:
                history.events[rows, index] = start - history.jobs[rows, index - 1]

            attraction = self.model.attraction(Variables(geography, inside.locate(start, employers), year), calibration)
            if index == 1 or limits is not before or scenario.functions:
                unmoved = self.model.attraction(Variables(geography, self.model_jobs, year), calibration).logsum
            history.feedback[rows, index] = attraction.logsum - unmoved
            new, closed = transition(state, stream, self.totals[index])
            if closed is not None:
                history.closed[rows, index] = closed
            history.moved_out[rows, index] = relocation(state, stream, self.rates)

            weights = self.level.sum(attraction.weights)
            weights = hold_back(weights if bonus is None else weights * np.exp(bonus), state, limits, start, self.rates)
            capacity, choosers = limits.capacity(state), state.unplaced.copy()
            room = (capacity - state.mobile.sum(axis=1)).clip(0)
            arrivals, logsums = location_choice(state, stream, weights, room)
            inside.settle(state, arrivals, attraction.weights)

            history.jobs[rows, index], history.unplaced[rows, index] = state.jobs, state.unplaced
            by_area = np.nansum(logsums * shares(self.totals[index]), axis=-1)
            history.logsum[rows, index] = np.where(np.isnan(logsums).any(axis=-1), np.nan, by_area)
            history.logsum[rows, index] += attraction.log_scale
            sums.new[index] = np.einsum("rsz,rsz->sz", arrivals, ratio(new, choosers)[..., area_of_zone])
            sums.capacity[index] = capacity.sum(axis=0) + count * state.anchored.sum(axis=0)
            sums.full[index] = (arrivals.sum(axis=1) >= room - 1e-6).sum(axis=0)
            sums.utility[index] = self._utility(attraction, calibration)
            tick()
        return sums

    def _utility(self, attraction: Attraction, calibration: Calibration) -> Floats:
        out = np.zeros((len(self.terms), len(self.model.level)))
        betas = (beta for block in calibration.coefficients for beta in block.T)
        for row, (_, term), beta in zip(out, self.terms, betas, strict=False):
            if (change := attraction.changes.get(term)) is not None:
                row += beta @ change if change.ndim == 2 else beta.sum() * change
        if attraction.space is not None:
            out[-len(attraction.space) :] = attraction.space
        weights = shares(self.model_jobs)[[segment for segment, _ in self.terms]]
        out -= (out * weights).sum(axis=1, keepdims=True)
        return out if self.level is self.model.level else self.level.mean(out, weights)

"""Where jobs stand inside coarse zones, in a scale-consistent run."""

import numpy as np

from luti_sim.arrays import Floats
from luti_sim.region.levels import Level
from luti_sim.scenario.scenario import Scenario
from luti_sim.scenario.timeline import EmployerEvent
from luti_sim.simulation.state import State


class Inside:
    """Draws are made by coarse zone, but the model needs jobs by finest zone. They follow their expected values.

    Where the model is of the simulated level itself, there is nothing to follow.
    """

    def __init__(self, level: Level, model_level: Level, scenario: Scenario, replications: int) -> None:
        self._level, self._rates = level, scenario.relocation
        self._jobs = None if level is model_level else np.repeat(scenario.jobs[None], replications, axis=0)

    def locate(self, jobs: Floats, employers: list[EmployerEvent]) -> Floats:
        """The simulated zones' jobs, by the model's zones."""
        if self._jobs is None:
            return jobs
        for event in employers:
            self._jobs[:, event.segment] = (self._jobs[:, event.segment] + event.jobs).clip(0)
        self._jobs = self._level.spread(jobs, self._jobs)
        return self._jobs

    def settle(self, state: State, arrivals: Floats, weights: Floats) -> None:
        """Those who stayed are where they were; those who came divide by the finest zones' chances."""
        if self._jobs is not None:
            stayed = self._level.spread((state.jobs - arrivals).clip(0), self._jobs * (1 - self._rates))
            self._jobs = stayed + self._level.spread(arrivals, weights)

"""Steps that users write in Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from luti_sim.arrays import Floats
from luti_sim.errors import InputError
from luti_sim.models.geography import Geography
from luti_sim.models.variables import Variables
from luti_sim.simulation.state import State
from luti_sim.simulation.streams import Stream


@dataclass(eq=False)
class StepState:
    """One replication at the start of a year, after its events. A step changes `jobs` or `bonus`."""

    year: int
    level: str
    zones: pd.Index
    segments: list[str]
    variables: Variables
    jobs: Floats
    """By segment and zone. Transition then restores the control totals."""
    bonus: Floats
    """Utility by segment and zone, for this year's choices only."""


def run_user_steps(state: State, stream: Stream, steps: Sequence[Callable[..., Any]], geography: Geography) -> Floats:
    """Call each step for each replication. Returns the bonuses that they gave."""
    bonus, level = np.zeros_like(state.mobile), geography.level
    for index, replication in enumerate(stream.replications):
        for number, step in enumerate(steps):
            jobs = state.mobile[index] + state.anchored
            variables = Variables(geography, jobs.copy(), state.year)
            view = StepState(state.year, level.name, level.ids, state.segments, variables, jobs, bonus[index])
            step(view, stream.generator(replication, state.year, "step", number))
            bonus[index], state.mobile[index] = view.bonus, view.jobs - state.anchored
            mobile = state.mobile[index]
            whole = stream.expected or (np.isfinite(mobile).all() and not (mobile % 1).any())
            if not (whole and (mobile >= 0).all() and (np.abs(bonus[index]) <= 50).all()):
                raise InputError(
                    f"the step '{getattr(step, '__name__', number)}' left impossible values in {state.year}. Keep jobs "
                    "whole and no fewer than zero (or than an opened employer's), and bonuses between -50 and 50."
                )
    return bonus

"""Whether a run will fit, before it starts."""

from luti_sim.errors import InputError
from luti_sim.scenario.scenario import Scenario

MAX_COUNTS = 1_000_000_000


def require_room(scenario: Scenario, replications: int) -> None:
    segments = sum(len(agents.segments) for agents in scenario.agents.values())
    zones = sum(map(len, {*scenario.levels, *map(scenario.fitted_level, scenario.levels)}))
    if (counts := replications * len(scenario.years) * segments * zones) > MAX_COUNTS:
        raise InputError(
            f"this run would keep {counts:,} counts (replications x years x segments x zones); the limit is "
            f"{MAX_COUNTS:,}. Use fewer replications, years or levels."
        )

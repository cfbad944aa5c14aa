"""Base-year jobs by finest zone, where they were counted only at a coarser level."""

from dataclasses import replace

import numpy as np

from luti_sim.errors import EstimationError
from luti_sim.models.geography import Geography
from luti_sim.models.location import LocationModel
from luti_sim.scenario.scenario import Scenario, load_scenario

MAX_ROUNDS = 200


def base_geography(scenario: Scenario) -> Geography:
    """The base year at the finest level. Coarser counts are divided by the finest model's own chances.

    Accessibility depends on that division, and the fit on accessibility, so the two are repeated until they agree.
    """
    geography, region = Geography.base(scenario), scenario.region
    counted = region.jobs_level
    if all(len(scenario.fitted_level(level)) <= len(counted) for level in scenario.levels):
        return geography
    counts, jobs = counted.sum(scenario.jobs), scenario.jobs
    for _ in range(MAX_ROUNDS):
        model = LocationModel(replace(geography, scenario=replace(scenario, jobs=jobs)), calibrate=False)
        chances = model.calibrate(model.estimates()).base_shares[0]
        before, jobs = jobs, counted.spread(counts, chances)
        if np.abs(jobs - before).sum() < 1e-4 * jobs.sum():
            whole = counted.spread_whole(counts, chances)[: len(region.segments)]
            return Geography.base(load_scenario(scenario, region=replace(region, jobs=whole)))
    raise EstimationError(
        f"dividing the jobs of each {counted.name} among its zones does not settle, because accessibility feeds back "
        "too strongly. Remove the accessibility term, or use 'coarse: refit'."
    )

"""How far a level's models can be trusted: feedback gain, thin fits, signs, and the unit of a logsum."""

import numpy as np

from luti_sim.arrays import Floats, ratio, shares
from luti_sim.choice.model import LogitModel
from luti_sim.models.fitting import base_variables
from luti_sim.models.location import Calibration, LocationModel
from luti_sim.models.variables import Variables

ZONES_PER_COEFFICIENT = 10
KRYLOV_STEPS = 8


def loop_gains(model: LocationModel, calibration: Calibration) -> Floats:
    """For each draw of coefficients, how many jobs follow each job that moves, in the long run, through accessibility.

    It is the largest real part among the eigenvalues of the base year's response to a shift of jobs, found by
    Arnoldi's method. Above 1, any disturbance grows by itself.
    """
    geography = model.geography
    jobs = geography.level.sum(geography.scenario.jobs)
    totals = jobs.sum(axis=1, keepdims=True)
    draws = len(calibration.base_shares)
    # Shifts are measured in units of the root of a zone's jobs, in which the response is nearly symmetric.
    unit, step = np.sqrt(jobs), 1e-4

    def response(shift: Floats) -> Floats:
        variables = Variables(geography, jobs + step * unit * shift, geography.scenario.years[0])
        after = shares(model.attraction(variables, calibration).weights)
        return ratio(totals * (after - shares(calibration.base_shares)), step * unit)

    start = np.random.default_rng(0).standard_normal(jobs.shape) * np.ones((draws, 1, 1))
    basis = [_normalised(response(_normalised(start)[0]))[0]]
    if not basis[0].any():
        return np.zeros(draws)
    hessenberg = np.zeros((draws, KRYLOV_STEPS + 1, KRYLOV_STEPS))
    for column in range(KRYLOV_STEPS):
        vector = response(basis[-1])
        for row, earlier in enumerate(basis):
            hessenberg[:, row, column] = np.einsum("rsz,rsz->r", vector, earlier)
            vector -= hessenberg[:, row, column, None, None] * earlier
        vector, hessenberg[:, column + 1, column] = _normalised(vector)
        basis.append(vector)
    return np.linalg.eigvals(hessenberg[:, :-1]).real.max(axis=1).clip(0)


def _normalised(vectors: Floats) -> tuple[Floats, Floats]:
    """Unit vectors and their lengths. What is only rounding error becomes zero."""
    lengths = np.sqrt(np.einsum("rsz,rsz->r", vectors, vectors))
    lengths[lengths < 1e-5] = 0
    return ratio(vectors, lengths[:, None, None]), lengths


def model_warnings(models: list[LogitModel]) -> list[str]:
    """Levels with too few zones, and signs that differ from the finest level's. Models come finest first."""
    warnings: dict[str, None] = {}
    finest = {model.segment: model for model in reversed(models)}
    flipped: dict[tuple[str, str], list[str]] = {}
    for model in models:
        count = len(model.coefficients)
        if model.fit and model.fit.zones < ZONES_PER_COEFFICIENT * count:
            thin = f"Level '{model.level}' has {model.fit.zones} zones for {count} coefficients"
            warnings[f"{thin}, under {ZONES_PER_COEFFICIENT} each, so its estimates are unreliable."] = None
        for term, value in model.coefficients.items():
            if value * finest[model.segment].coefficients.get(term, 0) < 0:
                flipped.setdefault((model.level, term), []).append(model.segment)
    return [
        *warnings,
        *(
            f"At level '{level}', {term} has the opposite sign to level '{models[0].level}' for {', '.join(segments)}."
            for (level, term), segments in flipped.items()
        ),
    ]


def surplus_units(model: LocationModel) -> list[tuple[str, float]]:
    """For each segment, the unit of its consumer surplus, and the utility of one such unit.

    That is the stated cost's unit, else minutes, each if more of it lowers the mean utility; else utility itself.
    """
    geography = model.geography
    spec = geography.scenario.spec
    candidates = [(spec.jobs.cost.variable, spec.jobs.cost.unit)] if spec.jobs.cost else []
    candidates += [(name, "minutes") for name, variable in spec.variables.items() if variable.in_minutes]
    calibration = model.calibrate(model.estimates())
    jobs, step = geography.level.sum(geography.scenario.jobs), 1e-5
    units = [("utility", 1.0)] * len(model.models)
    for name, unit in reversed(candidates):
        if (values := base_variables(geography)[name]).dtype.kind != "f":
            continue
        nudged = model.attraction(Variables(geography, jobs, spec.years[0], given={name: values + step}), calibration)
        slopes = nudged.logsum[0] / step
        units = [(unit, -float(slope)) if slope < -1e-9 else old for slope, old in zip(slopes, units, strict=True)]
    return units

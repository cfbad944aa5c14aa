"""What each replication takes to be true: its coefficients, its strength of response and its control totals."""

import numpy as np
from scipy.special import ndtri

from luti_sim.arrays import Floats
from luti_sim.models.location import LocationModel
from luti_sim.scenario.scenario import Scenario
from luti_sim.simulation.streams import Stream


def draw_coefficients(model: LocationModel, stream: Stream) -> list[Floats]:
    """By segment: replications by terms and structural parameters, from the estimates' robust distribution."""
    uncertain = model.geography.scenario.spec.uncertainty.coefficients and stream.draws_parameters
    blocks = []
    for fitted in model.models:
        beta = np.tile(fitted.estimates, (len(stream.replications), 1))
        if uncertain and fitted.fit:
            variances, axes = np.linalg.eigh(fitted.joint_covariance)
            root = (axes * np.sqrt(variances.clip(0))) @ axes.T
            whose = "" if model.agents.spec.pooled else fitted.segment
            for row, replication in zip(beta, stream.replications, strict=True):
                row += root @ stream.generator(replication, "coefficients", whose).standard_normal(len(row))
        blocks.append(beta)
    return blocks


def draw_response(model: LocationModel, stream: Stream) -> Floats:
    """Its mean is the stated response. A slope from one year's pattern is more likely far too steep than too flat."""
    spec = model.dynamics
    if not stream.draws_parameters or not model.geography.scenario.spec.uncertainty.coefficients:
        return np.full(len(stream.replications), spec.response)
    u = np.array([stream.generator(replication, "response").random() for replication in stream.replications])
    if spec.response_error is None:
        return spec.response * 4 / 3 * np.cbrt(u)
    return spec.response + np.clip(spec.response_error * ndtri(u), -spec.response, spec.response)


def draw_growth(scenario: Scenario, stream: Stream) -> Floats:
    """What is added to the yearly growth rate of every control total."""
    if not stream.draws_parameters or not (spread := scenario.spec.uncertainty.totals):
        return np.zeros(len(stream.replications))
    return spread * np.array([stream.generator(each, "totals").standard_normal() for each in stream.replications])


def drawn_totals(totals: Floats, growth: Floats, spread: float, years: int) -> Floats:
    """A year's totals by replication, with the stated ones as their mean."""
    return np.round(totals * np.exp(growth * years - (spread * years) ** 2 / 2)[:, None, None])

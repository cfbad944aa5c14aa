"""Each replication's coefficients."""

import numpy as np

from luti_sim.arrays import Floats
from luti_sim.models.location import LocationModel
from luti_sim.simulation.streams import Stream


def draw_coefficients(model: LocationModel, stream: Stream) -> list[Floats]:
    """By segment: replications by terms, from the zone-robust distribution of the estimates."""
    uncertain = model.geography.scenario.spec.uncertainty.coefficients and not stream.expected
    blocks = []
    for fitted in model.models:
        beta = np.tile(fitted.beta, (len(stream.replications), 1))
        if uncertain and fitted.fit:
            variances, axes = np.linalg.eigh(fitted.covariance)
            root = (axes * np.sqrt(variances.clip(0))) @ axes.T
            whose = "" if model.agents.spec.pooled else fitted.segment
            for row, replication in zip(beta, stream.replications, strict=True):
                row += root @ stream.generator(replication, "coefficients", whose).standard_normal(len(row))
        blocks.append(beta)
    return blocks

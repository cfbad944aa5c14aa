"""The amounts that traffic needs of each link. They travel with the links' tags, under names that no file uses."""

import numpy as np
import pandas as pd

from luti_sim.arrays import Floats
from luti_sim.network.graph import Network

AMOUNTS = ("capacity", "lanes", "toll", "background")
STORED = (*AMOUNTS, "base_capacity")  # the last is what the link had before any lanes were added


def stored(name: str) -> str:
    return f"({name})"


def amount(network: Network, name: str) -> Floats:
    """One of `STORED` for each link; zero where it is not known."""
    if stored(name) in network.tags:
        return network.tags[stored(name)].to_numpy(dtype=float)
    return np.zeros(len(network.tail))


def with_amounts(network: Network, **amounts: Floats) -> pd.DataFrame:
    """The links' tags, with other amounts."""
    return network.tags.assign(**{stored(name): values for name, values in amounts.items()})

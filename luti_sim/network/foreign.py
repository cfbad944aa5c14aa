"""Networks as networkx, OSMnx and pandana hold them, turned into node and link tables."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from luti_sim.errors import InputError, examples
from luti_sim.network.osm import KEPT_TAGS, lane_count, speed_limit


def read_graphml(path: Path) -> Any:
    import networkx

    try:
        return networkx.read_graphml(path, force_multigraph=True)
    except (SyntaxError, ValueError, networkx.NetworkXError) as error:
        raise InputError(f"{path.name}: cannot be read as GraphML ({error}). Save it again.") from None


def graph_tables(graph: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A networkx graph's nodes by id, and its edges with `from` and `to`."""
    nodes = pd.DataFrame([data for _, data in graph.nodes(data=True)], index=list(graph.nodes))
    links = pd.DataFrame([{**data, "from": tail, "to": head} for tail, head, data in graph.edges(data=True)])
    for tag in {*KEPT_TAGS, "maxspeed"} & set(links):
        links[tag] = [";".join(_merged_values(value)) for value in links[tag]]
    if "lanes" in links and "oneway" in links:  # OSMnx gives each direction of a road the lanes of both
        ways = np.where(links["oneway"].astype(str).str.lower().isin(["false", "no", "0"]), 2, 1)
        lanes = np.array([lane_count(text) for text in links["lanes"]]) / ways
        links["lanes"] = [f"{count:g}" if count > 0 else "" for count in lanes]
    return nodes, links


def osmnx_minutes(links: pd.DataFrame, speeds: Mapping[str, float]) -> pd.Series:
    """Link times from OSMnx's `travel_time`, else from `length` at `speed_kph`, the limit or the class's speed."""
    wanted = links.reindex(columns=["travel_time", "length", "speed_kph"]).apply(pd.to_numeric, errors="coerce")
    tags = links.reindex(columns=["maxspeed", "highway"]).fillna("")
    limits = pd.Series([speed_limit(text) for text in tags["maxspeed"]], dtype=float)
    by_class = pd.Series([speeds.get(text.split(";")[0], np.nan) for text in tags["highway"]])
    kmh = wanted["speed_kph"].fillna(limits).fillna(by_class)
    minutes = (wanted["travel_time"] / 60).fillna(0.06 * wanted["length"] / kmh)
    if minutes.isna().any():
        classes = examples(tags["highway"][minutes.isna()].replace("", "no class"))
        raise InputError(
            f"{minutes.isna().sum():,} edges ({classes}) have no 'travel_time', nor a 'length' and a speed. "
            "Name their cost under 'minutes', or give their class a speed under 'speeds'."
        )
    return minutes


def _merged_values(value: Any) -> list[str]:
    """OSMnx lists the values of the ways that it merged, and GraphML holds that list as text."""
    if isinstance(value, list):
        return [str(item) for item in value]
    if not isinstance(value, str):
        return [] if pd.isna(value) else [str(value)]
    if value.startswith("["):
        return [single or double for single, double in re.findall(r"'([^']*)'|\"([^\"]*)\"", value)]
    return [value]

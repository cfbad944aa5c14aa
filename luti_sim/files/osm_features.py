"""Amenities, shops and the like from an OpenStreetMap file, with any of their tags as columns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from luti_sim.errors import InputError


def read_features(path: Path, key: str | None, tags: Sequence[str]) -> pd.DataFrame:
    """The nodes and ways that have the tag `key`. A way, such as a building, stands at the mean of its corners.

    Read as a map layer, the file would hold only nodes, and most of their tags in one column of text.
    """
    import geopandas
    import osmium

    if key is None:
        raise InputError(f"{path.name}: say which features to read, as in 'where: {{amenity: restaurant}}'.")
    rows, lonlat = {}, []
    try:
        reader: Any = osmium.FileProcessor(path, osmium.osm.NODE | osmium.osm.WAY).with_locations()
        for feature in reader.with_filter(osmium.filter.KeyFilter(key)):
            nodes = [feature] if feature.is_node() else feature.nodes
            corners = dict.fromkeys((node.lon, node.lat) for node in nodes if node.location.valid())
            name = f"{'node' if feature.is_node() else 'way'}/{feature.id}"
            if corners and name not in rows:
                rows[name] = [feature.tags.get(tag, "") for tag in tags]
                lonlat.append(np.mean(list(corners), axis=0))
    except RuntimeError as error:
        raise InputError(f"{path.name}: cannot be read as OpenStreetMap data ({error}). Download it again.") from None
    if not rows:
        raise InputError(f"{path.name}: nothing has the tag '{key}'. Name a key such as amenity or shop under 'where'.")
    cells = pd.DataFrame.from_dict(rows, orient="index", columns=tags)
    return geopandas.GeoDataFrame(cells, geometry=geopandas.points_from_xy(*np.transpose(lonlat)), crs=4326)

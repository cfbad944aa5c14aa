"""Amenities, shops and the like from an OpenStreetMap file, with any of their tags as columns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from luti_sim.errors import InputError
from luti_sim.files.tables import Table

SUFFIXES = {".pbf", ".osm"}


def read_features(path: Path, where: dict[str, list[str]], tags: Sequence[str], decimal: str | None) -> Table:
    """The nodes and ways that match. A way, such as a building, stands at the mean of its corners.

    Read as a map layer, the file would hold only nodes, and most of their tags in one column of text.
    """
    import osmium

    if not where:
        raise InputError(f"{path.name}: say which features to read, as in 'where: {{amenity: restaurant}}'.")
    key, columns = next(iter(where)), list(dict.fromkeys([*where, *tags]))
    rows, lonlat = {}, []
    try:
        reader: Any = osmium.FileProcessor(path, osmium.osm.NODE | osmium.osm.WAY).with_locations()
        for feature in reader.with_filter(osmium.filter.KeyFilter(key)):
            nodes = [feature] if feature.is_node() else feature.nodes
            corners = dict.fromkeys((node.lon, node.lat) for node in nodes if node.location.valid())
            name = f"{'node' if feature.is_node() else 'way'}/{feature.id}"
            if corners and name not in rows:
                rows[name] = [feature.tags.get(column, "") for column in columns]
                lonlat.append(np.mean(list(corners), axis=0))
    except RuntimeError as error:
        raise InputError(f"{path.name}: cannot be read as OpenStreetMap data ({error}). Download it again.") from None
    if not rows:
        raise InputError(f"{path.name}: nothing has the tag '{key}'. Name a key such as amenity or shop under 'where'.")
    cells = pd.DataFrame.from_dict(rows, orient="index", columns=columns)
    features = geopandas.GeoDataFrame(cells, geometry=geopandas.points_from_xy(*np.transpose(lonlat)), crs=4326)
    return Table(features[Table(features, path.name).matching(where)], path.name, decimal)

"""A synthetic region small enough to work out by hand: six wards of 1 km2 in a row, on one road at 60 km/h."""

import geopandas
import pandas as pd
import shapely

WEST, SOUTH = 150_000, 170_000
IDS = ["011", "012", "013", "021", "022", "031"]
JOBS = [100, 200, 300, 50, 0, 350]


def centre(index):
    return [WEST + 1000 * index + 500, SOUTH + 500]


def wards():
    boxes = [shapely.box(WEST + 1000 * i, SOUTH, WEST + 1000 * (i + 1), SOUTH + 1000) for i in range(6)]
    table = {"ward": IDS, "town": [each[:2] for each in IDS], "name": ["Aa", "Bb", "Cc", "Dd", "Ee", "Ff"]}
    return geopandas.GeoDataFrame(table, geometry=boxes, crs=31370)


def nodes():
    return pd.DataFrame([[i, *centre(i)] for i in range(6)], columns=["id", "x", "y"])


def links():
    return pd.DataFrame({"a": range(5), "b": range(1, 6), "minutes": 1.0})


def settings(**changes):
    return {
        "zones": {"file": wards(), "levels": {"ward": {"column": "ward", "label": "name"}, "town": {"column": "town"}}},
        "jobs": {"file": pd.DataFrame({"ward": IDS, "n": JOBS}), "zone": "ward", "segments": {"all": "n"}},
        "network": {
            "nodes": {"file": nodes(), "id": "id", "x": "x", "y": "y"},
            "links": {"file": links(), "from": "a", "to": "b", "minutes": "minutes", "two_way": True},
        },
        "places": {"station": {"point": centre(0)}},
        **changes,
    }

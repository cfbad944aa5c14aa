"""A value for each pair of zones, from an OMX file or a long table, matched by zone id."""

import numpy as np
import pandas as pd

from luti_sim.arrays import Floats
from luti_sim.errors import InputError, Problems, examples, located, require_known
from luti_sim.files.cells import as_text, find_ids
from luti_sim.files.sources import file_name, local_path
from luti_sim.files.tables import read_table
from luti_sim.files.total_rows import without_total_rows
from luti_sim.region.spec import MatrixSpec, ZoneOrder


def read_matrix(spec: MatrixSpec, ids: pd.Index, problems: Problems) -> Floats:
    """Origins by destinations, in the order of `ids`. A pair that the file leaves out is NaN."""
    name = file_name(spec.file)
    matrix, strangers = _from_omx(spec, ids) if spec.matrix else _from_table(spec, ids, problems)
    if np.isnan(matrix).all():
        raise InputError(f"{name}: none of its zones ({examples(strangers)}) is one of ours ({examples(ids)}).")
    if (matrix < 0).any():
        raise InputError(f"{name}: holds negative values ({pairs(matrix < 0, ids)}). Correct them.")
    if len(strangers):
        problems.notes.append(
            f"{name}: {strangers.nunique():,} zones are not the region's ({examples(strangers)}). They are left out."
        )
    return matrix * spec.scale


def pairs(marked: np.ndarray, ids: pd.Index) -> str:
    """The first few of the marked pairs, for a message."""
    return examples((f"{ids[origin]} to {ids[end]}" for origin, end in np.argwhere(marked)[:4]), 3)


def _from_table(spec: MatrixSpec, ids: pd.Index, problems: Problems) -> tuple[Floats, pd.Series]:
    table = read_table(spec, [spec.origin, spec.destination, spec.value])
    table = without_total_rows(table, [spec.origin, spec.destination], [spec.value], problems.notes, ids)
    ends = pd.concat([table.ids(str(spec.origin)), table.ids(str(spec.destination))])
    codes, distinct = pd.factorize(ends)
    found = find_ids(pd.Series(distinct), ids)
    origin, destination = found[codes].reshape(2, -1)
    known = (origin >= 0) & (destination >= 0)
    cells = (origin * len(ids) + destination)[known]
    if (twice := np.bincount(cells, minlength=len(ids) ** 2).reshape(len(ids), -1) > 1).any():
        raise InputError(
            f"{table.name}: {twice.sum():,} pairs have more than one row ({pairs(twice, ids)}). "
            "Keep one row each, for instance one year's or one period's with 'where'."
        )
    matrix = np.full((len(ids), len(ids)), np.nan)
    matrix.flat[cells] = table.numbers(str(spec.value), gaps=True)[known]
    return matrix, pd.Series(distinct[found < 0])


def _from_omx(spec: MatrixSpec, ids: pd.Index) -> tuple[Floats, pd.Series]:
    import h5py

    path = local_path(spec.file)
    with located(path.name):
        try:
            with h5py.File(path, "r") as file:
                data, lookups = file["data"], file.get("lookup", {})
                values = sum(data[require_known(name, data, "matrix")][:].astype(float) for name in spec.matrix or [])
                own = _own_ids(spec, {name: lookup[:] for name, lookup in lookups.items()}, ids)
        except (OSError, KeyError):
            raise InputError("is no OMX file. For a table, give 'origin', 'destination' and 'value'.") from None
        if np.shape(values) != (len(own), len(own)):
            raise InputError(
                f"the matrix has the shape {np.shape(values)}, but {len(own):,} zones are named for it. List all of "
                "its zones in their order in a table, and name that as 'order: {file: ..., zone: ...}'."
            )
        found = find_ids(own, ids)
        if (twice := pd.Series(found).duplicated().to_numpy() & (found >= 0)).any():
            raise InputError(f"the zones {examples(own[twice])} stand twice among its ids. Choose another lookup.")
    matrix, known = np.full((len(ids), len(ids)), np.nan), found >= 0
    matrix[np.ix_(found[known], found[known])] = np.asarray(values)[np.ix_(known, known)]
    return matrix, own[~known]


def _own_ids(spec: MatrixSpec, lookups: dict[str, np.ndarray], ids: pd.Index) -> pd.Series:
    """The id of each of the matrix's rows."""
    if isinstance(spec.order, ZoneOrder):
        return read_table(spec.order, [spec.order.zone]).ids(spec.order.zone)
    if spec.order:
        numbers = pd.to_numeric(ids, errors="coerce")
        return pd.Series(ids[(ids if numbers.hasnans else numbers).argsort()])
    if not lookups:
        raise InputError(
            "has no lookup of zone ids. State the order of its rows: 'order: ascending', or "
            "'order: {file: ..., zone: ...}' for a table that lists them."
        )
    if spec.lookup is None and len(lookups) > 1:
        raise InputError(f"has several lookups ({examples(lookups)}). Name the one with the zone ids under 'lookup'.")
    lookup = lookups[require_known(spec.lookup or next(iter(lookups)), lookups, "lookup")]
    return as_text(pd.Series([each.decode() if isinstance(each, bytes) else each for each in lookup.tolist()]))

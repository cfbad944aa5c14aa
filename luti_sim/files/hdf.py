"""Numeric tables from a pandas HDF5 store, read with h5py so that nothing is ever unpickled."""

from pathlib import Path

import pandas as pd

from luti_sim.errors import InputError


def read_stored_frame(path: Path, key: str) -> pd.DataFrame:
    """The numeric columns of a frame in pandas' fixed format, as any version of pandas wrote it."""
    import h5py

    try:
        with h5py.File(path, "r") as store:
            group = store[key]
            columns: dict[str, object] = {}
            for block in range(int(group.attrs["nblocks"])):
                values = group[f"block{block}_values"]
                if values.dtype.kind in "biuf" and values.ndim == 2:
                    names = [name.decode() for name in group[f"block{block}_items"][:]]
                    columns.update(zip(names, values[:].T, strict=True))
            return pd.DataFrame(columns, index=group["axis1"][:])
    except (OSError, KeyError):
        raise InputError(
            f"{path.name}: holds no table '{key}' in pandas' fixed format. "
            "Save the network with pandana's save_hdf5, or give node and link tables."
        ) from None

"""The run folder: a run written to disk and read back whole."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from pathlib import Path
from typing import TypeAlias

import geopandas
import numpy as np
import pyarrow
import pyarrow.parquet

from luti_sim.arrays import core_count
from luti_sim.choice.model import load_models, save_models
from luti_sim.errors import InputError
from luti_sim.simulation.ensemble import Ensemble
from luti_sim.simulation.history import PER_REPLICATION, REGIONAL, History, Means
from luti_sim.simulation.run import FORMAT_VERSION, Manifest, Run

MANIFEST = "manifest.json"
RunSource: TypeAlias = str | Path | Run


def write_run(run: Run, folder: Path) -> None:
    (folder / "replications").mkdir()
    with ThreadPoolExecutor(core_count()) as pool:
        writes = [
            pool.submit(_write_counts, getattr(ensemble.history, kind), _counts_path(folder, name, kind))
            for name, ensemble in run.ensembles.items()
            for kind in PER_REPLICATION
        ]
        run.outcomes.to_parquet(folder / "outcomes.parquet", compression="zstd")
        run.flows.to_parquet(folder / "flows.parquet", compression="zstd")
        for write in writes:
            write.result()
    for name, ensemble in run.ensembles.items():
        arrays = {kind: getattr(ensemble.history, kind) for kind in REGIONAL} | {"gains": ensemble.gains}
        arrays |= vars(ensemble.means) | ({"uncalibrated": run.uncalibrated[name]} if run.uncalibrated else {})
        np.savez(folder / "replications" / f"{name}.npz", allow_pickle=False, **arrays)
    run.zones.to_parquet(folder / "zones.parquet")
    save_models(run.models, folder / "models.yaml")
    (folder / MANIFEST).write_text(run.manifest.model_dump_json(indent=1), encoding="utf-8")


def open_run(source: RunSource) -> Run:
    """Read a run folder."""
    if isinstance(source, Run):
        return source
    folder = Path(source)
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {MANIFEST}. Give a folder that 'run --out' wrote.")
    try:
        return _read_run(folder)
    except InputError:
        raise
    except Exception as error:  # each reader has error classes of its own
        raise InputError(f"{folder}: the run is damaged ({str(error)[:200]}). Restore it, or run it again.") from None


def _read_run(folder: Path) -> Run:
    stored = json.loads((folder / MANIFEST).read_bytes())
    if stored["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer luti-sim (format {stored['format_version']}). Upgrade.")
    manifest = Manifest.model_validate(stored)
    ensembles, uncalibrated = {}, {}
    for name in manifest.simulated:
        with np.load(folder / "replications" / f"{name}.npz") as file:
            arrays = dict(file)
        shape = (manifest.replications, *arrays["new"].shape)
        counts = {kind: _read_counts(_counts_path(folder, name, kind), shape) for kind in PER_REPLICATION}
        history = History(**counts, **{kind: arrays[kind] for kind in REGIONAL})
        ensembles[name] = Ensemble(history, Means(*(arrays[field.name] for field in fields(Means))), arrays["gains"])
        if "uncalibrated" in arrays:
            uncalibrated[name] = arrays["uncalibrated"]
    zones = geopandas.read_parquet(folder / "zones.parquet")
    return Run(manifest, zones, load_models(folder / "models.yaml"), ensembles, uncalibrated)


def _counts_path(folder: Path, level: str, kind: str) -> Path:
    return folder / "replications" / f"{level}.{kind}.parquet"


def _write_counts(counts: np.ndarray, path: Path) -> None:
    """A column per replication, and a row per year, segment and zone; no rows if every count is zero."""
    rows = counts.reshape(len(counts), -1)[:, : None if counts.any() else 0]
    table = pyarrow.table({f"replication_{number}": row for number, row in enumerate(rows, 1)})
    pyarrow.parquet.write_table(
        table, path, compression="zstd", use_dictionary=False, use_byte_stream_split=True, write_statistics=False
    )


def _read_counts(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    columns = [column.to_numpy() for column in pyarrow.parquet.read_table(path).columns]
    return np.stack(columns).reshape(shape) if len(columns[0]) else np.zeros(shape, dtype=columns[0].dtype)

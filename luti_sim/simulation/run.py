"""A finished run: every level's ensemble, with all that is needed to read it without the inputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import geopandas
import numpy as np
import pandas as pd
from pydantic import BaseModel

from luti_sim.arrays import Floats
from luti_sim.choice.model import LogitModel, coefficient_table
from luti_sim.errors import require_known
from luti_sim.region.levels import Level, nest_levels, zone_names
from luti_sim.simulation.ensemble import Ensemble
from luti_sim.simulation.summary import long_table, summarise, with_total

FORMAT_VERSION = 1
FLOWS = ("new", "closed", "moved_in", "moved_out", "events")


class LevelRecord(BaseModel):
    """What is known of one simulated level besides its arrays."""

    fitted_level: str
    """The level whose model chose: the finest in a scale-consistent run, else this one."""
    gain: float
    """The feedback gain at the estimated coefficients."""
    terms: list[tuple[int, str]]
    """The segment and the name of each row of the utility contributions."""
    surplus_units: list[tuple[str, float]]
    area_starts: list[int]


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    name: str
    region: str
    jobs_label: str
    credits: list[str]
    years: tuple[int, int]
    seed: int
    replications: int
    expected: bool
    calibrated: bool
    segments: list[str]
    levels: list[str]
    simulated: dict[str, LevelRecord]
    notes: list[str]
    warnings: list[str]
    settings: dict[str, Any]
    region_settings: dict[str, Any]
    inputs: dict[str, str]
    versions: dict[str, str]


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    manifest: Manifest
    zones: geopandas.GeoDataFrame
    """The finest zones: for each level `LEVEL_id` and `LEVEL_name`, then `km2` and the shape."""
    models: list[LogitModel]
    ensembles: dict[str, Ensemble]
    """By simulated level, finest first."""
    uncalibrated: dict[str, Floats]
    """The expected change in jobs without constants, by segment and zone, where a calibrated run has several levels."""

    def __repr__(self) -> str:
        return f"<Run {self.name}: {self.years[0]} to {self.years[-1]} at {', '.join(self.ensembles)}>"

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def years(self) -> range:
        return range(self.manifest.years[0], self.manifest.years[1] + 1)

    @property
    def segments(self) -> list[str]:
        """Each segment, then `total`."""
        return [*self.manifest.segments, "total"]

    @property
    def finest(self) -> str:
        """The finest simulated level, from which headline results come."""
        return next(iter(self.ensembles))

    @cached_property
    def levels(self) -> dict[str, Level]:
        ids, labels = (
            pd.DataFrame({name: self.zones[f"{name}_{part}"] for name in self.manifest.levels})
            for part in ("id", "name")
        )
        return nest_levels(ids, labels)

    def models_of(self, model_level: str) -> list[LogitModel]:
        """Each segment's model in the simulation at this level."""
        return [model for model in self.models if model.level == self.manifest.simulated[model_level].fitted_level]

    def pairs(self) -> list[tuple[str, str]]:
        """Each simulated level, with itself and with every coarser level at which it is reported."""
        names = self.manifest.levels
        return [(model, level) for model in self.ensembles for level in names[names.index(model) :]]

    def pair(self, model_level: str | None, level: str | None) -> tuple[str, str]:
        """A valid pair of levels; by default the finest simulated one."""
        model = require_known(model_level or self.finest, self.ensembles, "simulated level")
        reported = [each for source, each in self.pairs() if source == model]
        return model, require_known(level or model, reported, "reporting level")

    def at(self, values: np.ndarray, model_level: str, level: str) -> np.ndarray:
        """Values by zone of a simulated level, added up to a reporting level."""
        return self.levels[level].sum(values, self.levels[model_level])

    def counts(self, model_level: str | None = None, level: str | None = None) -> np.ndarray:
        """Jobs by replication, year, segment and zone."""
        model_level, level = self.pair(model_level, level)
        return self.at(self.ensembles[model_level].history.jobs, model_level, level)

    def zone_names(self, level: str) -> list[str]:
        return zone_names(self.levels, level)

    @cached_property
    def statistics(self) -> dict[tuple[str, str], Floats]:
        """For each pair of levels: the mean, p05 and p95, by year, segment (the total last) and zone."""
        return {pair: summarise(self.counts(*pair)) for pair in self.pairs()}

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        return self.table(
            {pair: dict(zip(("mean", "p05", "p95"), s, strict=True)) for pair, s in self.statistics.items()}
        )

    @cached_property
    def mean_flows(self) -> dict[str, dict[str, Floats]]:
        """For each simulated level and each of `FLOWS`: the mean by year, segment (the total last) and zone."""
        result = {}
        for name, ensemble in self.ensembles.items():
            history, jobs = ensemble.history, self.statistics[name, name][0]
            flows = {
                kind: with_total(getattr(history, kind).mean(axis=0)) for kind in ("closed", "moved_out", "events")
            }
            flows["new"] = with_total(ensemble.means.new)
            change = np.diff(jobs, axis=0, prepend=jobs[:1])
            flows["moved_in"] = change - flows["new"] + flows["closed"] + flows["moved_out"] - flows["events"]
            result[name] = {kind: flows[kind] for kind in FLOWS}
        return result

    @property
    def flows(self) -> pd.DataFrame:
        return self.table({(name, name): flows for name, flows in self.mean_flows.items()})

    @property
    def coefficients(self) -> pd.DataFrame:
        return coefficient_table(self.models)

    @property
    def totals(self) -> pd.DataFrame:
        """Placed and unplaced jobs by simulated level and year, as means over replications."""
        return pd.concat(
            pd.DataFrame(
                {
                    "model_level": name,
                    "year": self.years,
                    "placed": self.statistics[name, name][0, :, -1].sum(axis=-1),
                    "unplaced": ensemble.history.unplaced.sum(axis=(2, 3)).mean(axis=0),
                }
            )
            for name, ensemble in self.ensembles.items()
        ).reset_index(drop=True)

    @property
    def feedback(self) -> pd.DataFrame:
        """Each level's feedback gain, and the share of coefficient draws for which it exceeds 1."""
        rows = [
            (name, len(self.levels[name]), self.manifest.simulated[name].gain, (ensemble.gains > 1).mean())
            for name, ensemble in self.ensembles.items()
        ]
        return pd.DataFrame(rows, columns=["model_level", "zones", "feedback_gain", "unstable_share"])

    def table(self, columns: dict[tuple[str, str], dict[str, Floats]]) -> pd.DataFrame:
        """Arrays by year, segment and zone for each pair of levels, as one long table."""
        parts = (
            long_table(model, self.levels[level], self.years, self.segments, values)
            for (model, level), values in columns.items()
        )
        return pd.concat(parts, ignore_index=True)

"""The report of one run, or of scenarios against a baseline."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from luti_sim.analysis.account import full_share, term_contributions
from luti_sim.analysis.comparison import Comparison
from luti_sim.analysis.levels import LevelComparison, compare_levels
from luti_sim.arrays import Floats
from luti_sim.reporting import tables
from luti_sim.reporting.findings import comparison_findings, run_findings, run_warnings
from luti_sim.reporting.page import Payload, write_page
from luti_sim.reporting.shapes import page_levels
from luti_sim.simulation.run import FLOWS, Run

MAX_NUMBERS = 4_000_000  # keeps a page under 15 MB; beyond it, only some of the years are shown


def write_report(path: Path, result: Run | Comparison, levels: LevelComparison | None = None) -> None:
    comparison = result if isinstance(result, Comparison) else None
    run = result.baseline if isinstance(result, Comparison) else result
    others = comparison.scenarios if comparison else {}
    levels = levels or compare_levels(run)
    summary = levels.summary.sort_values("segment", key=lambda names: names != "total", kind="stable")
    if len(run.segments) == 2:
        summary = summary[summary["segment"] == "total"].drop(columns="segment")
    shown = _shown_years(run, 1 + len(others))
    everything = {run.name: run, **others}
    write_page(
        path,
        "report",
        _data(run, comparison, shown),
        title=run.manifest.region,
        subtitle=f"{'; '.join(others)} against {run.name}" if others else run.name,
        manifest=run.manifest,
        scenario_findings=comparison_findings(comparison) if comparison else {},
        findings=run_findings(run, levels),
        warnings=list(dict.fromkeys(text for each in everything.values() for text in run_warnings(each))),
        notes=list(dict.fromkeys(text for each in everything.values() for text in each.manifest.notes)),
        credits=run.manifest.credits,
        thinned=len(shown) < len(run.years),
        several_levels=len(comparison.model_levels if comparison else run.ensembles) > 1,
        uncertain=run.manifest.settings["uncertainty"]["coefficients"] and any(model.fit for model in run.models),
        level_table=tables.level_listing(summary),
        comparison_tables=[tables.zoning_listing(comparison), tables.surplus_listing(comparison)] if comparison else [],
        model_tables=[*tables.coefficient_listings(run.coefficients), tables.feedback_listing(run.feedback)],
        settings={name: _settings_text(each.manifest.settings) for name, each in everything.items()},
        inputs={
            _file_name(name): digest for each in everything.values() for name, digest in each.manifest.inputs.items()
        },
    )


def _shown_years(run: Run, scenarios: int) -> list[int]:
    """The positions of the years that the page holds: the first, the last, and as many between as fit."""
    per_year = 3 * scenarios * len(run.segments) * sum(len(run.levels[level]) for _, level in run.pairs())
    # A zone's account takes about as much room as three years.
    fitting = max(2, MAX_NUMBERS // per_year - 3)
    last = len(run.years) - 1
    return [*range(0, last, -(-last // (fitting - 1))), last]


def _data(run: Run, comparison: Comparison | None, shown: list[int]) -> str:
    payload = Payload()
    pairs = comparison.pairs if comparison else run.pairs()
    # A single segment is its own total.
    segments = slice(-1, None) if len(run.segments) == 2 else slice(None)

    def view(own: Run, pair: tuple[str, str], statistics: Floats) -> dict[str, Any]:
        names, terms = term_contributions(own, *pair, slice(-1, None))
        jobs = own.statistics[pair][0]
        flows = [own.at(own.mean_flows[pair[0]][kind].sum(axis=0), *pair) for kind in FLOWS]
        return {
            "statistics": payload.array(np.moveaxis(statistics[:, shown, segments], 1, -1)),
            "account": payload.array(np.array([jobs[0], *flows, jobs[-1]])[:, segments]),
            "termNames": names,
            "terms": payload.array(terms[:, 0, segments], scale=1000),
            "full": payload.array((full_share(own, *pair) >= 0.5).T.astype(int), scale=1),
        }

    scenarios = [{"name": run.name, "views": {"/".join(pair): view(run, pair, run.statistics[pair]) for pair in pairs}}]
    for name, other in comparison.scenarios.items() if comparison else ():
        assert comparison is not None
        views = {"/".join(pair): view(other, pair, comparison.statistics[name][pair]) for pair in pairs}
        scenarios.append({"name": name, "views": views})
    return payload.encode(
        {
            "label": run.manifest.jobs_label,
            "calibrated": run.manifest.calibrated,
            "years": [run.years[index] for index in shown],
            "segments": run.segments[segments],
            "models": list(dict.fromkeys(model for model, _ in pairs)),
            "levels": page_levels(run.zones, run.levels, dict.fromkeys(level for _, level in pairs)),
            "scenarios": scenarios,
            "uncalibrated": {
                "/".join(pair): payload.array(run.at(np.vstack([change, change.sum(axis=0)])[segments], *pair))
                for pair in pairs
                if (change := run.uncalibrated.get(pair[0])) is not None
            },
        }
    )


def _file_name(path: str) -> str:
    """A report is passed around, so it names files without the folders, or the queries, that they came from."""
    return re.split(r"[/\\]", path.split("?")[0])[-1]


def _settings_text(settings: dict[str, Any]) -> str:
    def tidy(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {
                name: tidy(part, name) for name, part in value.items() if name == "size" or part not in (None, [], {})
            }
        if isinstance(value, list):
            return [tidy(part) for part in value]
        return _file_name(value) if key in {"file", "url", "region", "models"} and isinstance(value, str) else value

    return yaml.safe_dump(tidy(settings), sort_keys=False, default_flow_style=None, allow_unicode=True, width=100)

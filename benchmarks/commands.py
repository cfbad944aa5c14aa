"""Whole commands, from start-up to the report."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import ROOT, best_of, real_scenario, show

PROGRAM = Path(sys.executable).with_name("luti-sim")


def main():
    real_scenario("brussels/baseline")
    brussels, bay_area = ROOT / "scenarios/brussels", ROOT / "scenarios/bay_area"
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(Path(folder, "compiled"))}
        for job, *arguments in (
            ("`--help`", "--help"),
            ("`demo`, first run, with compilation", "demo"),
            ("`demo`, second run", "demo"),
            ("`check`, Brussels", "check", brussels / "baseline.yaml"),
            ("`run`, Brussels: 25 years, 100 replications, 4 levels", "run", brussels / "baseline.yaml", "--out", "a"),
            ("`run`, Brussels with a new station", "run", brussels / "new_station.yaml", "--out", "b"),
            ("`compare` of those two", "compare", "a", "b"),
            ("`run`, Bay Area: 25 years, 100 replications, 3 levels", "run", bay_area / "baseline.yaml", "--out", "c"),
            ("`scale`, Brussels", "scale", brussels / "baseline.yaml", "--out", "s"),
            ("`export`, Bay Area, to GeoPackage", "export", "c", "--to", "c.gpkg"),
        ):

            def call(arguments=arguments):
                subprocess.run([PROGRAM, *arguments], cwd=folder, env=environment, check=True, capture_output=True)

            show(job, best_of(1, call)[0])

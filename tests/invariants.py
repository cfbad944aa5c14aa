"""What must hold in every replication and year of every run."""

import numpy as np


def assert_sound(run, scenario):
    names = run.manifest.levels
    for name, ensemble in run.ensembles.items():
        history, level = ensemble.history, run.levels[name]
        assert history.jobs.min() >= 0
        assert (
            history.jobs.sum(axis=-1) + history.unplaced.sum(axis=-1) == scenario.controls.totals.sum(axis=-1)
        ).all()
        jobs = history.jobs.sum(axis=2)
        stayed = jobs[:, :-1] + (history.events - history.moved_out - history.closed)[:, 1:].sum(axis=2)
        capacity = [level.sum(each.capacity) for each in scenario.timeline.conditions.values()]
        if not scenario.timeline.employers:
            assert (jobs[:, 1:] <= np.maximum(stayed, np.array(capacity[1:]) + 1e-6)).all()
        for finer, coarser in zip(names[names.index(name) : -1], names[names.index(name) + 1 :], strict=True):
            parents = run.zones.drop_duplicates(f"{finer}_id")[f"{coarser}_id"].to_numpy()
            member = parents[:, None] == run.levels[coarser].ids.to_numpy()
            assert np.array_equal(run.counts(name, finer).astype(float) @ member, run.counts(name, coarser))

"""Plain, nested and mixed logit against xlogit, larch and Biogeme, at the reference size and ten times it.

Our time runs from the long table to every kind of standard error. A peer gets its data ready in its own form, and is
timed on estimation with standard errors, under its best settings; its quickest run that reaches the maximum counts.
Everything runs once before it is timed, so that nobody pays for compiling. Name peers in PEERS to run only those.
"""

import contextlib
import io
import logging
import os
import tempfile
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from timing import best_of, show

from luti_sim.api.choices import fit_choices

DRAWS = 100
POWER = ["pf", "cl", "loc", "wk", "tod", "seas"]
SWISS = ["time", "cost", "asc_train", "asc_car"]


@dataclass
class Job:
    title: str
    file: str
    terms: list
    nest: list = field(default_factory=list)
    mixed: bool = False


JOBS = [
    Job("Plain logit, Swissmetro", "swissmetro", SWISS),
    Job("Plain logit, electricity", "electricity", POWER),
    Job("Nested logit, Swissmetro", "swissmetro", SWISS, nest=[1, 3]),  # train and car
    Job(f"Mixed logit, electricity, {DRAWS} draws", "electricity", POWER, mixed=True),
]


def load(job, copies):
    if "LUTI_SIM_DATA" not in os.environ:
        raise SystemExit("The benchmarks need the real data: set LUTI_SIM_DATA.")
    one = pd.read_csv(Path(os.environ["LUTI_SIM_DATA"], "reference", f"{job.file}.csv"))
    one = one.assign(asc_train=(one["alt"] == "train") * 1.0, asc_car=(one["alt"] == "car") * 1.0)
    one = one.assign(alt=pd.factorize(one["alt"])[0] + 1, available=one.get("available", 1))  # peers need numbers
    shifts = range(0, copies * 100_000, 100_000)
    return pd.concat([one.assign(case=one["case"] + k, person=one["person"] + k) for k in shifts], ignore_index=True)


def ours(job, table):
    options = {"random": job.terms, "panel": "person", "draws": DRAWS} if job.mixed else {}
    nests = {"nest": job.nest} if job.nest else None
    return fit_choices(table, " + ".join(job.terms), nests=nests, **options).log_likelihood


def xlogit_runs(job, table):
    from xlogit import MixedLogit, MultinomialLogit

    columns = {"X": job.terms, "y": "chosen", "alts": "alt", "ids": "case"}
    columns |= {} if table["available"].all() else {"avail": "available"}
    arrays = {name: table[column].to_numpy() for name, column in columns.items()}

    def run(model, **settings):
        model.fit(**arrays, varnames=job.terms, verbose=0, **settings)
        return model.loglikelihood

    if job.mixed:
        mixing = {"randvars": dict.fromkeys(job.terms, "n"), "panels": table["person"].to_numpy(), "n_draws": DRAWS}
        yield lambda: run(MixedLogit(), **mixing, optim_method="BFGS")  # L-BFGS-B is far slower
    elif not job.nest:  # it has no nested logit
        yield lambda: run(MultinomialLogit(), num_hess=False)


def larch_runs(job, table):
    import larch

    frame = table.set_index(["case", "alt"])[[*job.terms, "chosen", "available", "person"]]
    dataset = larch.Dataset.construct.from_idca(frame)

    def build(engine):
        model = larch.Model(dataset, compute_engine=engine)
        model.utility_ca = sum(larch.P(term) * larch.X(term) for term in job.terms)
        model.choice_ca_var, model.availability_ca_var = "chosen", "available"
        if job.nest:
            model.graph.new_node(parameter="lambda", children=job.nest, name="nest")
        if job.mixed:
            model.mixtures = [larch.mixtures.Normal(term, f"sd_{term}") for term in job.terms]
            model.groupid, model.n_draws, model.seed = "person", DRAWS, 0
            model.pvals = {f"sd_{term}": 0.1 for term in job.terms}
        return model, model.pvals.copy()

    def run(model, start, method):
        model.pvals = start
        return model.maximize_loglike(method=method, stderr=True, quiet=True).loglike

    yield partial(run, *build("jax"), "slsqp")
    if not job.mixed:
        yield partial(run, *build("numba"), "slsqp" if job.nest else "bhhh")


def biogeme_runs(job, table):
    from biogeme import expressions, models
    from biogeme.biogeme import BIOGEME
    from biogeme.database import Database
    from biogeme.nests import NestsForNestedLogit, OneNestForNestedLogit
    from biogeme.parameters import Parameters

    wide = table.pivot(index=["person", "case"], columns="alt", values=[*job.terms, "available"])
    wide.columns = [f"{name}_{alt}" for name, alt in wide.columns]
    wide = wide.assign(choice=table[table["chosen"] == 1].set_index(["person", "case"])["alt"]).reset_index()
    database, alts = Database("choices", wide.astype(float)), sorted(set(table["alt"].tolist()))
    beta = {term: expressions.Beta(f"b_{term}", 0, None, None, 0) for term in job.terms}
    if job.mixed:
        database.panel("person")
        for term in job.terms:
            beta[term] += expressions.Beta(f"sd_{term}", 0.1, None, None, 0) * expressions.Draws(
                f"d_{term}", "NORMAL_MLHS"
            )
    utility = {a: expressions.MultipleSum([beta[t] * expressions.Variable(f"{t}_{a}") for t in beta]) for a in alts}
    sets, choice = {alt: expressions.Variable(f"available_{alt}") for alt in alts}, expressions.Variable("choice")
    if job.mixed:
        trajectory = expressions.PanelLikelihoodTrajectory(models.logit(utility, sets, choice))
        formula = expressions.log(expressions.MonteCarlo(trajectory))
    elif job.nest:
        one = OneNestForNestedLogit(expressions.Beta("mu", 1, 1, 10, 0), job.nest, "nest")
        formula = models.lognested(utility, sets, NestsForNestedLogit(alts, (one,)), choice)
    else:
        formula = models.loglogit(utility, sets, choice)
    settings = {"generate_html": False, "generate_yaml": False, "save_iterations": False, "seed": 1}
    settings |= {"number_of_draws": DRAWS, "calculating_second_derivatives": "never" if job.mixed else "analytical"}

    def build():  # BFGS was quicker than Newton on every job
        model = BIOGEME(
            database, formula, parameters=Parameters(), optimization_algorithm="simple_bounds_BFGS", **settings
        )
        model.model_name = "benchmark"
        return model

    def run(model, start):
        model.change_init_values(start)
        return model.estimate().final_log_likelihood

    if job.mixed:  # it refuses to estimate such a model twice, so here alone its time includes compiling
        yield lambda: run(build(), {})
    else:
        model = build()
        yield partial(run, model, dict(model.expressions_registry.free_betas_init_values))


def quickest(runs, job, table, maximum):
    """The peer's shortest time among the settings that reach the maximum, or None."""
    # Peers make their own draws, and a mixed logit's simulated maximum moves with them.
    slack, times = abs(maximum) * (0.02 if job.mixed else 1e-5), []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
        for run in runs(job, table):
            run()
            seconds, value = best_of_several(run)
            if value > maximum - slack:
                times.append(seconds)
    return min(times, default=None)


def best_of_several(work):
    """The best of as many runs as fit in about two seconds."""
    first, result = best_of(1, work)
    return min(first, best_of(int(2 / first), work)[0] if first < 2 else first), result


def main():
    logging.disable(logging.WARNING)  # the peers' own
    peers = {"xlogit": xlogit_runs, "larch": larch_runs, "biogeme": biogeme_runs}
    names = [name for name in os.environ.get("PEERS", " ".join(peers)).split() if find_spec(name)]
    for job in JOBS:
        for copies in (1, 10):
            table = load(job, copies)
            maximum, title = ours(job, table), f"{job.title}, {table['case'].nunique():,} cases"
            seconds = best_of_several(partial(ours, job, table))[0]
            times = {name: found for name in names if (found := quickest(peers[name], job, table, maximum))}
            for name, theirs in times.items() or [("", None)]:
                show(title, seconds, name, theirs)

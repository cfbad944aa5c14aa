"""Each segment's location model at a level: estimated, read from a file, or stated."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from luti_sim.arrays import Floats
from luti_sim.choice.aggregated import linearise_on_groups
from luti_sim.choice.choicemodels_bridge import fit_with_choicemodels
from luti_sim.choice.formula import Expression, parse_expression
from luti_sim.choice.logit import fit_logit, full_choice_set, likelihood, zone_robust_covariance
from luti_sim.choice.model import FitStatistics, LogitModel, load_models
from luti_sim.choice.sampling import sample_by_size, sample_choosers, sampled_choices
from luti_sim.errors import EstimationError, InputError, Problems, examples, located, suggest
from luti_sim.models.geography import Geography
from luti_sim.models.variables import Variables
from luti_sim.scenario.controls import by_segment
from luti_sim.scenario.scenario import Scenario
from luti_sim.scenario.spec import ScenarioSpec


def base_variables(geography: Geography) -> Variables:
    scenario = geography.scenario
    return Variables(geography, geography.level.sum(scenario.jobs), scenario.years[0])


def base_size(geography: Geography) -> Floats:
    """Each zone's size. Without a size term every zone counts once, whatever it holds."""
    if geography.scenario.spec.jobs.size is None:
        return np.ones(len(geography.level))
    return geography.level.sum(geography.conditions.kept)


def utility_columns(terms: list[Expression], variables: Variables) -> list[Expression]:
    return [column for term in terms for column in term.columns(variables.__getitem__)]


def design_matrix(columns: list[Expression], variables: Variables) -> Floats:
    """Zones by terms."""
    return np.reshape([variables.term(column) for column in columns], (len(columns), len(variables.zones))).T


def fit_level(geography: Geography) -> list[LogitModel]:
    """A model for each segment, under the base year's conditions."""
    scenario, level = geography.scenario, geography.level
    saved = load_models(scenario.spec.jobs.models) if scenario.spec.jobs.models else None
    variables = base_variables(geography)
    problems, models = Problems(), []
    for segment in scenario.segments:
        with problems.caught(), located(scenario.document.where("jobs", "utility")):
            variables.own_jobs_read.clear()
            columns = utility_columns(scenario.utilities[segment], variables)
            x = design_matrix(columns, variables)
            with located(f"segment '{segment}' at level '{level.name}'"):
                models.append(_segment_model(geography, segment, columns, x, variables.own_jobs_read, saved))
    problems.raise_any()
    return models


def _segment_model(
    geography: Geography,
    segment: str,
    columns: list[Expression],
    x: Floats,
    own_jobs: set[str],
    saved: list[LogitModel] | None,
) -> LogitModel:
    scenario, level = geography.scenario, geography.level
    agent, terms = scenario.spec.jobs, [column.text for column in columns]
    utility = " + ".join(term.text for term in scenario.utilities[segment]) or "1"
    model = LogitModel(
        level=level.name, segment=segment, utility=utility, size=agent.size, estimator="stated", coefficients={}
    )
    nested = any(isinstance(part, Mapping) for part in (agent.coefficients or {}).values())
    stated: Any = by_segment(agent.coefficients, scenario.segments)[segment] if nested else agent.coefficients
    if stated is not None:
        return model.model_copy(update={"coefficients": _in_term_order(stated, terms)})
    if saved is not None:
        return _saved_model(saved, model, terms)

    refuse_own_jobs(scenario, segment, own_jobs)
    counts = level.sum(scenario.jobs[scenario.segments.index(segment)])
    if not counts.any():  # a segment that starts from zero behaves like jobs in general
        counts = level.sum(scenario.jobs.sum(axis=0))
    size = base_size(geography)
    if (lost := (size == 0) & (counts > 0)).any() and len(level) <= len(scenario.region.jobs_level):
        raise EstimationError(
            f"{lost.sum():,} zones hold jobs but have a size of zero ({examples(level.ids[lost])}), so nobody could "
            f"have chosen them. Correct '{agent.size}', or give it a floor, as in 'size: max({agent.size}, 1)'."
        )
    counted = scenario.region.jobs_level
    if len(level) > len(counted):
        if not (counted.sum(size, level) > 0).all():
            raise EstimationError(f"a {counted.name} has a size of zero. Correct '{agent.size}', or give it a floor.")
        # The model is the same as one on the counted zones, with each term's mean over the choosers in them.
        counts = counted.sum(counts, level)
        x, size = linearise_on_groups(x, counts, size, counted.starts_in(level), terms)
    estimator = (agent.estimator or scenario.spec.estimator) if terms and len(level) <= len(counted) else "newton"
    random = np.random.default_rng(zlib.crc32(f"{level.name}/{segment}".encode()))
    usable = size > 0
    beta, fit = estimate(x[usable], counts[usable], size[usable], terms, estimator, scenario.spec, random)
    coefficients = dict(zip(terms, beta.tolist(), strict=True))
    return model.model_copy(update={"estimator": estimator, "coefficients": coefficients, "fit": fit})


def estimate(
    x: Floats,
    counts: Floats,
    size: Floats,
    terms: list[str],
    estimator: str,
    spec: ScenarioSpec,
    random: np.random.Generator,
) -> tuple[Floats, FitStatistics]:
    """Coefficients from the counts in each zone, with Hessian and zone-robust covariances."""
    everything = full_choice_set(counts, np.log(size))
    if estimator == "newton":
        found = fit_logit(x, everything, terms)
    else:
        sets = sample_by_size(sample_choosers(counts, spec.sample, random), size, spec.alternatives, random)
        if estimator == "choicemodels":
            found = fit_with_choicemodels(x, sets, terms)
        else:
            found = fit_logit(x, sampled_choices(sets, len(x)), terms)
    robust = zone_robust_covariance(x, counts, everything.offset, found.coefficients, hc3=True)
    if estimator != "newton":  # add what the sampling itself costs
        exact = np.linalg.inv(likelihood(x - x.mean(axis=0), everything, found.coefficients)[2])
        robust += found.covariance - exact
    return found.coefficients, FitStatistics(
        zones=len(x),
        choosers=found.choosers,
        log_likelihood=found.log_likelihood,
        null_log_likelihood=found.null_log_likelihood,
        hessian_covariance=found.covariance.tolist(),
        robust_covariance=robust.tolist(),
    )


def refuse_own_jobs(scenario: Scenario, segment: str, read_by_utility: set[str]) -> None:
    agent = scenario.spec.jobs
    read_by_size = set(parse_expression(agent.size or "1").names)
    if "capacity" in read_by_size and agent.capacity:
        read_by_size |= set(parse_expression(agent.capacity).names)
    for part, read in (("utility", read_by_utility), ("size", read_by_size)):
        if own := read & {"jobs", f"jobs.{segment}"}:
            raise EstimationError(
                f"the {part} uses each zone's own '{min(own)}' to explain those same jobs. That swamps every other "
                "variable and feeds back on itself. Use an earlier year's jobs as an attribute, or an accessibility "
                "variable without 'own_zone', or state the coefficients."
            )


def _in_term_order(stated: Mapping[str, float], terms: list[str]) -> dict[str, float]:
    def plain(text: str) -> str:
        return "".join(text.replace("^", "**").replace('"', "'").split())

    values = {plain(text): value for text, value in stated.items()}
    for text in stated:
        if not {plain(text), plain(text)[1:-1]} & set(map(plain, terms)):
            raise InputError(f"'{text}' has a coefficient, but is no term of the utility. {suggest(text, terms)}")
    found = {term: values.get(plain(term), values.get(f"({plain(term)})")) for term in terms}
    if missing := [term for term, value in found.items() if value is None]:
        raise InputError(f"there is no coefficient for {examples(missing)}. State one for every term.")
    return {term: float(value or 0) for term, value in found.items()}


def _saved_model(saved: list[LogitModel], wanted: LogitModel, terms: list[str]) -> LogitModel:
    for model in saved:
        if (model.level, model.segment) == (wanted.level, wanted.segment):
            if list(model.coefficients) != terms or model.size != wanted.size:
                raise InputError(
                    f"the saved model has the terms {' + '.join(model.coefficients)} and size {model.size}, which "
                    "are not the scenario's. Make them the same, or fit again."
                )
            return model
    raise InputError("the file of 'models' has no such model. Fit it, or leave this level out with 'levels'.")

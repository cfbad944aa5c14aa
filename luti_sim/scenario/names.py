"""Checks that every name in the variables and utilities stands for something."""

from collections.abc import Callable, Collection
from graphlib import CycleError, TopologicalSorter

from luti_sim.choice.formula import Expression, parse_expression, parse_utility
from luti_sim.errors import InputError, Problems, examples, located, require_known
from luti_sim.region.region import Region
from luti_sim.scenario.controls import by_segment
from luti_sim.scenario.spec import ScenarioSpec
from luti_sim.scenario.variable_spec import VariableSpec


def check_variables(
    spec: ScenarioSpec, region: Region, segments: list[str], functions: Collection[str], where: Callable[..., str]
) -> None:
    problems = Problems()
    given = _given_names(spec, region, segments)
    for name in [*spec.variables, *functions]:
        if name in given or (name in spec.variables and name in functions):
            problems.add(f"{where('variables', name)}: the name '{name}' is taken. Give this variable another.")
    reads: dict[str, list[str]] = {}
    for name, variable in spec.variables.items():
        with problems.caught(), located(f"{where('variables', name)}: '{name}'"):
            reads[name] = _reads(variable, region, [*given, *spec.variables, *functions])
    try:
        TopologicalSorter(reads).prepare()
    except CycleError as error:
        problems.add(f"{where('variables')}: {' -> '.join(error.args[1])} depend on each other. Break the circle.")
    with problems.caught(), located(f"{where('average_by')}: 'average_by'"):
        amounts = [name for name, attribute in region.attributes.items() if attribute.aggregate == "sum"]
        require_known(spec.average_by, ["area", "jobs", "zones", *amounts], "weight")
    problems.raise_any()


def parse_utilities(
    spec: ScenarioSpec, region: Region, segments: list[str], functions: Collection[str]
) -> dict[str, list[Expression]]:
    texts = by_segment(spec.jobs.utility, segments)
    if missing := [segment for segment, text in texts.items() if text is None]:
        raise InputError(f"there is none for {examples(missing)}. Give one, or a 'default'.")
    utilities = {segment: parse_utility(text) for segment, text in texts.items()}
    known = [*_given_names(spec, region, segments), *spec.variables, *functions]
    problems = Problems()
    read = [name for terms in utilities.values() for term in terms for name in term.names]
    for name in read + ([spec.jobs.cost.variable] if spec.jobs.cost else []):
        with problems.caught():
            require_known(name, known, "variable")
    problems.raise_any()
    return utilities


def _given_names(spec: ScenarioSpec, region: Region, segments: list[str]) -> list[str]:
    """The variables that need no declaring."""
    capacity = ["capacity"] if spec.jobs.capacity else []
    return ["area", "jobs", *(f"jobs.{name}" for name in segments), *region.attributes, *region.zones.levels, *capacity]


def _reads(variable: VariableSpec, region: Region, known: list[str]) -> list[str]:
    if variable.formula:
        return [require_known(name, known, "variable") for name in parse_expression(variable.formula).names]
    if variable.kind != "distance_to":
        region.travel()
    if variable.kind.endswith("_to") or (variable.sum_within in region.places):
        require_known(variable.argument, region.places, "kind of place")
        return []
    return [require_known(variable.argument, known, "variable")]

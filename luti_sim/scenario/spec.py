"""The settings of a scenario file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from luti_sim.files.settings import Settings, Texts, by_form, form, shape, value_or_mapping
from luti_sim.files.sources import Source
from luti_sim.region.spec import Name, Unmatched
from luti_sim.scenario.event_spec import EventSpec
from luti_sim.scenario.scale_spec import ScaleSpec
from luti_sim.scenario.variable_spec import VariableSpec

MAX_YEARS = 200
MAX_REPLICATIONS = 10_000
Estimator = Literal["newton", "sampled", "choicemodels"]
Rate = Annotated[float, Field(ge=-1, le=0.5)]
Share = Annotated[float, Field(ge=0, le=1)]
Total = Annotated[float, Field(ge=0)]


def _depth(value: Any) -> str:
    """Like `shape`, but tells a mapping of mappings from a flat one."""
    nested = shape(value) == "mapping" and any(isinstance(part, Mapping) for part in dict(value).values())
    return "nested" if nested else shape(value)


class Period(Settings):
    years: tuple[int, int]
    """The first and the last year that grow at this rate."""
    rate: Rate


class TotalRow(Settings):
    year: int
    total: Total
    segment: str | None = None
    zone: str | None = None


class TotalsTable(Source):
    year: str
    total: str
    segment: str | None = None
    zone: str | None = None


class RatesTable(Source):
    zone: str
    level: str | None = None
    rate: str | None = None
    """The column with every segment's rate."""
    segments: dict[str, str] | None = None
    """Or each segment's own column."""
    default: Share | None = None
    """The rate for zones and segments that the table leaves out."""
    unmatched: Unmatched = "error"

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        self.one_of("rate", "segments")
        return self


class Cost(Settings):
    variable: str
    """The variable in the utility that is money per job."""
    unit: str


Rates = Annotated[
    Annotated[Rate, form("value")] | Annotated[list[Period], form("list")],
    by_form(lambda value: "list" if shape(value) == "list" else "value"),
]
Utility = Annotated[
    Annotated[str, form("value")] | Annotated[dict[str, str], form("mapping")], by_form(value_or_mapping)
]
Growth = Annotated[
    Annotated[Rates, form("value")] | Annotated[dict[str, Rates], form("mapping")], by_form(value_or_mapping)
]
Coefficients = Annotated[
    Annotated[dict[str, float], form("flat")] | Annotated[dict[str, dict[str, float]], form("nested")],
    by_form(lambda value: "nested" if _depth(value) == "nested" else "flat"),
]
Totals = Annotated[
    Annotated[dict[int, Total], form("mapping")]
    | Annotated[dict[str, dict[int, Total]], form("nested")]
    | Annotated[list[TotalRow], form("list")]
    | Annotated[TotalsTable, form("table")],
    by_form(lambda value: _depth(value).replace("value", "mapping")),
]
Relocation = Annotated[
    Annotated[Share, form("value")]
    | Annotated[dict[str, Share], form("mapping")]
    | Annotated[RatesTable, form("table")],
    by_form(lambda value: shape(value).replace("list", "value")),
]


class AgentSpec(Settings):
    utility: Utility
    """Terms joined by +, for all segments or by segment."""
    coefficients: Coefficients | None = None
    """Use these instead of estimating: by term, or by segment and term."""
    models: Path | None = None
    """Use the models in this file, as written by 'luti-sim fit --out'."""
    estimator: Estimator | None = None
    size: str | None = "area"
    """What a zone's chance is proportional to, other things equal; null for nothing."""
    calibrate: bool = True
    """Give zones constants under which an unchanged region stays as it is."""
    growth: Growth | None = None
    """A yearly rate such as 0.01, or periods, for all segments or by segment."""
    totals: Totals | None = None
    """Control totals by year, by segment and year, as rows, or as a table."""
    totals_level: str | None = None
    """The level whose zones each have control totals of their own."""
    new_segments: Texts = []
    """Segments that the region does not have yet."""
    relocation: Relocation = 0.0
    """The share that looks for a location each year: one rate, by segment, or a table by zone."""
    immobile: Texts = []
    capacity: str | None = None
    """The most jobs that a finest zone can hold: an attribute, or a formula such as 1.15 * jobs + 50."""
    cost: Cost | None = None


class Uncertainty(Settings):
    coefficients: bool = True
    """Give each replication its own draw of the estimated coefficients."""


class ScenarioSpec(Settings):
    """A scenario: what grows, what moves and what is built."""

    extends: Path | None = None
    """Another scenario file, to which this one states only the differences."""
    name: str | None = None
    region: Path | None = None
    years: tuple[int, int]
    """The base year and the last year."""
    variables: dict[Name, VariableSpec] = {}
    jobs: AgentSpec
    events: list[EventSpec] = []
    levels: Texts | None = None
    """The levels to simulate. By default all, unless the jobs are counted at a coarser level: then that one."""
    coarse: Literal["consistent", "refit"] | None = None
    """How coarser levels choose: by the sum of their finest zones' chances, or by a model of their own. By default a
    level that is run alone is consistent, and levels that are run together, to be compared, are refitted."""
    average_by: str = "area"
    """How times and distances are averaged into coarser zones: by area, jobs, an attribute, or 'zones' for plain."""
    replications: Annotated[int, Field(ge=1, le=MAX_REPLICATIONS)] = 100
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    uncertainty: Uncertainty = Uncertainty()
    router: Literal["hierarchy", "pandana"] = "hierarchy"
    estimator: Estimator = "newton"
    alternatives: Annotated[int, Field(ge=2, le=200)] = 10
    """The size of a sampled choice set."""
    sample: Annotated[int, Field(ge=10, le=2_000_000)] = 100_000
    """The most jobs per segment that an estimator on sampled alternatives uses."""
    scale: ScaleSpec = ScaleSpec()
    """Settings for 'luti-sim scale'."""
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Settings to vary over a grid, such as jobs.growth: [0.01, 0.02]."""

    @model_validator(mode="after")
    def _years_in_order(self) -> Self:
        if not 0 < self.years[1] - self.years[0] <= MAX_YEARS:
            raise ValueError(
                f"'years' are the base year and a last year 1 to {MAX_YEARS} years later, not {self.years}."
            )
        return self


def scenario_schema() -> dict[str, Any]:
    """The JSON Schema for editors. A file that extends another may leave out any block's settings."""
    schema = ScenarioSpec.model_json_schema()
    del schema["$defs"]["AgentSpec"]["required"]
    schema["if"], schema["else"] = {"required": ["extends"]}, {"required": [*schema.pop("required"), "region"]}
    return schema

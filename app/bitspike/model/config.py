"""A stream's configuration."""

from collections.abc import Callable, Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from bitspike.errors import InvalidConfig
from bitspike.model.limits import MAX_FIELDS, MAX_HISTORY_ROWS, MAX_LABEL_LENGTH, MAX_NAME_LENGTH
from bitspike.model.zones import check_holiday, check_timezone


def _check_horizon(seconds: float) -> float:
    if 0 < seconds < 1:
        raise ValueError("should be at least a second, or 0 for never")
    return seconds


FieldType = Literal["real", "integer", "counter", "category", "vector", "geo", "text"]
Direction = Literal["both", "up", "down"]
FieldName = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH)]
Label = Annotated[str, StringConstraints(max_length=MAX_LABEL_LENGTH)] | bool | int | float
Positive = Annotated[float, Field(gt=0)]
Seconds = Annotated[float, Field(ge=0)]
Horizon = Annotated[float, Field(ge=0, le=366 * 86_400), AfterValidator(_check_horizon)]
Deviation = (
    Annotated[float, Field(ge=0)]
    | Annotated[str, StringConstraints(pattern=r"^[0-9]{1,9}(\.[0-9]{1,9})? ?%$")]
)
Sensitivity = Literal["low", "normal", "high"] | Annotated[float, Field(gt=10, le=100)]
Holiday = Annotated[
    str,
    BeforeValidator(lambda day: day.isoformat() if isinstance(day, date) else day),
    AfterValidator(check_holiday),
]

_FIELD_ALERT_OPTIONS = {"direction", "min_deviation", "min_duration", "limit_horizon", "unit"}
_LIVE_OPTIONS = _FIELD_ALERT_OPTIONS | {
    "sensitivity",
    "max_bits",
    "new_normal_after",
    "timezone",
    "holidays",
    "silence_after",
    "alpha",
    "prior_independent",
    "history",
    "pairs",
    "ignore",
}
_NUMBER_OPTIONS = _FIELD_ALERT_OPTIONS | {"center", "scale", "min", "max", "levels", "weights"}
_POINT_OPTIONS = {"kernel", "bandwidth", "sample_size"}
_OPTIONS_OF_TYPE = {
    "real": _NUMBER_OPTIONS | {"partition", "atoms", "resolution"},
    "integer": _NUMBER_OPTIONS,
    "counter": _FIELD_ALERT_OPTIONS - {"limit_horizon"} | {"levels", "weights", "resolution"},
    "category": {"values"},
    "vector": _POINT_OPTIONS | {"metric"},
    "geo": _POINT_OPTIONS,
    "text": _POINT_OPTIONS | {"metric"},
}

_CHOICES = {
    "sensitivity": "should be 'low', 'normal', 'high', or a score above 10 and up to 100",
    "min_deviation": "should be a number that is not negative, or a share such as '20%'",
}


class _Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class FieldConfig(_Settings):
    """One field. Whatever is left out is learned from the rows."""

    type: FieldType = "real"
    center: float | None = None
    """The middle cut of the paper's histogram sequence."""
    scale: Positive | None = None
    """The distance between its outer cuts."""
    min: float | None = None
    """The least legal value."""
    max: float | None = None
    """The greatest legal value."""
    levels: int = Field(16, ge=0, le=48)
    """The universal model mixes levels 0 to this one."""
    weights: list[Positive] | None = None
    """The prior weight of each of those levels; equal by default."""
    partition: Literal["universal", "dyadic"] = "universal"
    """`dyadic` halves the range from `min` to `max` at each level."""
    atoms: list[float] = Field([], max_length=32)
    """Values with a probability of their own, in the universal model."""
    resolution: Positive | None = None
    """The adaptive model codes each value to this precision."""
    values: list[Label] | None = Field(None, min_length=1, max_length=10_000)
    """The only legal labels."""
    metric: (
        Literal["euclidean", "manhattan", "angular"]
        | SkipJsonSchema[Callable[[Any, Any], float]]
        | None
    ) = None
    """The distance between vectors; Euclidean by default. The library also takes a function."""
    kernel: Literal["gaussian", "exponential", "epanechnikov", "uniform"] = "gaussian"
    """How a point's weight falls with distance."""
    bandwidth: Positive | None = None
    """The kernel's reach, in units of distance; by default it tightens as the sample grows."""
    sample_size: int = Field(1024, ge=16, le=65_536)
    """How many points are kept."""
    direction: Direction | None = None
    """Replaces the stream's setting for this field."""
    min_deviation: Deviation | None = None
    """Replaces the stream's setting for this field."""
    min_duration: Seconds | None = None
    """Replaces the stream's setting for this field."""
    limit_horizon: Horizon | None = None
    """Replaces the stream's setting for this field."""
    unit: str | None = Field(None, min_length=1, max_length=16)
    """The only unit that a file may give these numbers. The first upload with a unit sets it."""

    @model_validator(mode="after")
    def _check_options_agree(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys() - {"type"}
        if misplaced := given - _OPTIONS_OF_TYPE[self.type]:
            raise ValueError(f"a {self.type} field takes no {', '.join(sorted(misplaced))}")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(f"min ({self.min}) must be less than max ({self.max})")
        if self.partition == "dyadic" and (self.min is None or self.max is None):
            raise ValueError("a dyadic partition needs both min and max")
        if self.weights is not None and len(self.weights) != self.levels + 1:
            raise ValueError(f"levels 0 to {self.levels} need {self.levels + 1} weights")
        if len(set(self.atoms)) < len(self.atoms):
            raise ValueError("atoms must differ from one another")
        if not all(self.least <= atom <= self.greatest for atom in self.atoms):
            raise ValueError("atoms must lie between min and max")
        if self.type == "integer" and any(end % 1 for end in (self.min, self.max) if end):
            raise ValueError("an integer field's min and max must be whole numbers")
        return self

    @property
    def least(self) -> float:
        return float("-inf") if self.min is None else self.min

    @property
    def greatest(self) -> float:
        return float("inf") if self.max is None else self.max


class StreamConfig(_Settings):
    """A stream's settings. Each has a default, and undeclared fields are inferred.

    >>> Stream(StreamConfig(direction="up")).config.model
    'adaptive'
    """

    model: Literal["adaptive", "universal"] = "adaptive"
    """`universal` is the paper's exact measure; `adaptive` follows drift and seasons."""
    fields: dict[FieldName, FieldConfig] = Field({}, max_length=MAX_FIELDS)
    ignore: list[FieldName] = Field([], max_length=4096)
    """Fields to leave out."""
    ordered: bool = True
    """False turns off whatever reads row order, for events from many producers."""
    pairs: bool = True
    """False keeps no relations between fields. Turning it back on needs a reset."""
    pair_levels: int = Field(5, ge=1, le=7)
    """The depth of the paper's measure on pairs."""
    prior_independent: float = Field(0.5, gt=0, lt=1)
    """The prior chance that two fields are independent."""
    alpha: float = Field(0.05, gt=0, lt=1)
    """The false discovery rate among pairs called dependent."""
    sensitivity: Sensitivity = "normal"
    """How rare a row must be to open an incident. A number is the least score: `normal` is 14."""
    max_bits: Positive | None = None
    """A row that costs more bits than this is a warning, whatever its score."""
    direction: Direction = "both"
    """Which side of the expected value can alert."""
    min_deviation: Deviation = 0.0
    """A number nearer than this to its usual value cannot alert. "20%" is a share of that value."""
    min_duration: Seconds = 0.0
    """Seconds for which a number must stay away from its baseline before it alerts."""
    limit_horizon: Horizon = 172_800.0
    """A number that will reach a limit within so many seconds opens an incident. 0 is never."""
    new_normal_after: Positive | None = None
    """Seconds until a lasting change is accepted; by default 500 rows, within 1 to 14 days."""
    timezone: Annotated[str, AfterValidator(check_timezone)] = "UTC"
    """An IANA name, such as Europe/Berlin, for the stream's days, weeks and month ends."""
    holidays: list[Holiday] = Field([], max_length=1000)
    """Local days that may be like a Sunday: 2027-03-29 for one, or 12-25 for every year's."""
    silence_after: Positive | None = None
    """Seconds without a row after which a server opens an incident."""
    history: int = Field(4096, ge=1, le=MAX_HISTORY_ROWS)
    """How many recent rows are retained."""

    @model_validator(mode="after")
    def _check_ignored(self) -> Self:
        if both := self.fields.keys() & self.ignore:
            raise ValueError(f"declared and also ignored: {', '.join(sorted(both))}")
        return self

    def same_model(self, other: "StreamConfig") -> bool:
        """Whether a live stream can go from this config to the other."""
        if other.pairs and not self.pairs:
            return False
        live: dict[str, Any] = dict.fromkeys(_LIVE_OPTIONS, True)
        live["fields"] = {"__all__": _FIELD_ALERT_OPTIONS}
        return self.model_dump(exclude=live) == other.model_dump(exclude=live)


def parse_config(config: StreamConfig | Mapping[str, Any] | None) -> StreamConfig:
    try:
        return StreamConfig.model_validate({} if config is None else config)
    except ValidationError as error:
        first = error.errors()[0]
        path = [str(step) for step in first["loc"]]
        if unions := _CHOICES.keys() & set(path[-2:-1]):
            path.pop()
            first["msg"] = _CHOICES[unions.pop()]
        field = path[1] if len(path) > 1 and path[0] == "fields" else None
        reason = first["msg"].removeprefix("Value error, ")
        raise InvalidConfig(f"{'.'.join(path) or 'config'}: {reason}", field=field) from error

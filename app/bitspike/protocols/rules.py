"""The operator's settings for series that arrive by a metric protocol."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from bitspike.model.config import StreamConfig
from bitspike.service.patterns import Pattern, PatternSetting

Aggregate = Literal["sum", "mean", "min", "max"]

_STRICT = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Rule(BaseModel):
    model_config = _STRICT

    match: PatternSetting = Pattern("*")
    kind: Literal["gauge", "counter"] | None = None
    """Replaces what the name and the metadata suggest."""
    drop_labels: list[str] = []
    """Series that differ only in these labels become one stream."""
    keep_labels: list[str] | None = None
    """Series that agree in these labels become one stream."""
    aggregate: Aggregate | None = None
    """How those series combine; by default gauges by their mean and rates by their sum."""
    every: float = Field(60, ge=1)
    """Seconds to each row of an aggregate."""
    config: StreamConfig = StreamConfig()

    @property
    def aggregates(self) -> bool:
        return bool(self.drop_labels) or self.keep_labels is not None

    def keeps(self, label: str) -> bool:
        if self.keep_labels is not None:
            return label in self.keep_labels
        return label not in self.drop_labels

    @model_validator(mode="after")
    def _check_aggregation(self) -> Self:
        if self.drop_labels and self.keep_labels is not None:
            raise ValueError("give drop_labels or keep_labels, not both")
        if not self.aggregates and self.model_fields_set & {"aggregate", "every"}:
            raise ValueError("aggregate and every need drop_labels or keep_labels")
        return self


class IngestSettings(BaseModel):
    model_config = _STRICT

    include: list[PatternSetting] = [Pattern("*")]
    exclude: list[PatternSetting] = []
    own_metrics: bool = False
    """Take `bitspike_*` series too. Each stream adds more of them, so pair this with `include`."""
    rules: list[Rule] = []
    """The first that matches a series applies."""
    merge_instances: bool = True
    """Give one stream to the series that differ only by a random `service.instance.id`."""
    wait: float = Field(120, gt=0)
    """Seconds, by the samples' clock, that a histogram or an aggregate waits for a missing part."""
    zeros_for: float = Field(3600, ge=0)
    """Seconds after a delta's last point for which its silence is taken to mean zero."""
    idle_after: float = Field(600, gt=0)
    """Seconds without a row after which a series' incident is closed."""

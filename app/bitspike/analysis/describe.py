"""The simplest honest description of a field: models ranked by two-part message length."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from bitspike.analysis.describe_wording import summary_of
from bitspike.analysis.field_values import Tally, Values, table_values, values_of
from bitspike.display.results import Report
from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch
from bitspike.model.config import parse_config
from bitspike.model.fields.base import Field
from bitspike.model.inputs import LONE_FIELD, from_columns
from bitspike_core.arrays import Floats
from bitspike_core.description.grid import MOST_DIGITS, steps_of
from bitspike_core.description.methods import METHODS
from bitspike_core.description.ranking import Description, rank_labels, rank_numbers

if TYPE_CHECKING:
    from bitspike.display.figures import Picture
    from bitspike.model.stream import Stream

DEFAULT_METHOD: Final = "wallace-freeman"


class Descriptions(Report):
    def _records(self) -> list[dict[str, Any]]:
        """A row for each model, with its parameters' values by name."""
        return [
            model | {"parameters": {own["name"]: own["value"] for own in model["parameters"]}}
            for model in self["models"]
        ]

    def _shown(self) -> dict[str, list[Any]]:
        names = ("name", "total_bits", "model_bits", "data_bits")
        return {name: [model[name] for model in self["models"]] for name in names}

    def _caption(self) -> str:
        return f"{self['field']}: {self['summary']}"

    def plot(self) -> "Picture":
        """How much longer each model's message is than the shortest."""
        from bitspike.display.charts import dots_figure

        names, totals = (self._shown()[own] for own in ("name", "total_bits"))
        excess = [total - totals[0] for total in totals]
        return dots_figure(names, excess, "bits more than the best", scale="symlog")


def _rank_tally(tally: Tally) -> list[Description]:
    if not tally.forgotten_rows:
        return rank_labels(tally.labels, tally.counts)
    labels = [*tally.labels, "(forgotten labels)"]
    return rank_labels(labels, np.append(tally.counts, tally.forgotten_rows))


def _check_resolution(numbers: Floats, resolution: float) -> None:
    finest = max(float(np.abs(numbers).max()) / 10**MOST_DIGITS, 1e-300)
    if not finest <= resolution < math.inf:
        raise InvalidInput(f"resolution must be {finest:.3g} or more here, not {resolution}")


def is_describable(field: Field) -> bool:
    return field.config.type not in ("vector", "geo")


def description_of(
    field: Field, values: Values, method: str = DEFAULT_METHOD, resolution: float | None = None
) -> Descriptions:
    name, config = field.name, field.config
    if method not in METHODS:
        raise InvalidInput(f"method must be one of {', '.join(METHODS)}, not {method!r:.60}")
    if not is_describable(field):
        raise InvalidInput(f"a {config.type} field has no description", field=name)
    n = values.n if isinstance(values, Tally) else len(values)
    if not n:
        raise InvalidInput("has no values to describe", field=name)
    if isinstance(values, Tally):
        models, resolution = _rank_tally(values), None
    else:
        if resolution is not None:
            _check_resolution(values, resolution)
        elif config.resolution and np.abs(values).max() <= config.resolution * 10**MOST_DIGITS:
            resolution = config.resolution
        steps = steps_of(values, resolution)
        models, resolution = rank_numbers(steps, method), steps.resolution
    listed = [asdict(model) for model in models]
    return Descriptions(
        field=name, n=n, resolution=resolution, summary=summary_of(models), models=listed
    )


def describe_values(values: Any, **options: Any) -> Descriptions:
    """Describe numbers or labels, all of them. The options are those of `Stream.describe`.

    It raises `InvalidInput` if there are no values, or one is infinite.

    >>> describe_values(np.random.default_rng(0).poisson(4, 200))["models"][0]["name"]
    'poisson'
    """
    for field, found in table_values(from_columns({LONE_FIELD: values}), parse_config(None)):
        return description_of(field, found, **options)
    raise InvalidInput("there are no values to describe")


def stream_description(
    stream: "Stream", retained: Callable[[], Batch], field: str | None, **options: Any
) -> Descriptions:
    chosen = stream.field(field)
    return description_of(chosen, values_of(chosen, retained), **options)

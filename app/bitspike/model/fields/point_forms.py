"""What counts as a vector, a place or a text. Each reader raises ValueError with the cause."""

import math
from typing import Any

import numpy as np

from bitspike.errors import InvalidInput
from bitspike.model.fields.text import check_text
from bitspike_core.proximity.metrics import Points, as_objects

MAX_DIMENSIONS = 4096

_PLACE_KEYS = (("lat", "lon"), ("lat", "lng"), ("latitude", "longitude"))


def read_vector(value: Any, form: str = "a vector is a list of finite numbers") -> list[float]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple) or not value:
        raise ValueError(form)
    if len(value) > MAX_DIMENSIONS:
        raise ValueError(f"a vector has at most {MAX_DIMENSIONS:,} numbers, not {len(value):,}")
    for kind in set(map(type, value)):
        if kind is bool or not issubclass(kind, int | float | np.integer | np.floating):
            raise ValueError(form)
    try:
        numbers = list(map(float, value))
    except OverflowError:
        raise ValueError(form) from None
    if not all(map(math.isfinite, numbers)):
        raise ValueError(form)
    return numbers


def read_direction(value: Any) -> list[float]:
    numbers = read_vector(value)
    largest = max(map(abs, numbers))
    if not largest:
        raise ValueError("a vector of zeros has no direction")
    scaled = np.divide(numbers, largest)
    return list((scaled / math.hypot(*scaled)).tolist())


def read_place(value: Any) -> list[float]:
    form = 'a place is [latitude, longitude] or {"lat": .., "lon": ..}, in degrees'
    if isinstance(value, dict):
        pairs = (keys for keys in _PLACE_KEYS if value.keys() >= set(keys))
        value = [value[key] for key in next(pairs, ())]
    numbers = read_vector(value, form)
    if len(numbers) != 2:
        raise ValueError(form)
    if abs(numbers[0]) > 90:
        raise ValueError(f"latitude {numbers[0]} is outside -90 to 90; it comes before longitude")
    if abs(numbers[1]) > 360:
        raise ValueError(f"longitude {numbers[1]} is outside -360 to 360")
    return numbers


def read_text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("a text field takes strings")
    if fault := check_text(value):
        raise ValueError(fault)
    return value


READERS = {
    "euclidean": read_vector,
    "manhattan": read_vector,
    "angular": read_direction,
    "great_circle": read_place,
    "edit": read_text,
}
"""For each metric."""


def read_points(values: list[Any], metric: str, dimensions: int | None) -> list[Any]:
    """Each value in its one form, and None as it is. Raises InvalidInput naming the row."""
    read = READERS[metric]
    points = []
    for row, value in enumerate(values):
        try:
            point = None if value is None else read(value)
        except ValueError as error:
            raise InvalidInput(str(error), row=row) from None
        if isinstance(point, list):
            dimensions = dimensions or len(point)
            if len(point) != dimensions:
                detail = f"has {len(point)} numbers, but the other vectors have {dimensions}"
                raise InvalidInput(detail, row=row)
        points.append(point)
    return points


def stacked(points: list[Any]) -> Points:
    """Points that were read, none of them missing, as the metrics take them."""
    return np.array(points) if points and isinstance(points[0], list) else as_objects(points)

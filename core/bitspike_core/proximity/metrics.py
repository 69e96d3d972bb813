"""Distances from each of some points to each of some others."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist

from bitspike_core.arrays import Floats

Points: TypeAlias = NDArray[Any]
"""Along the first axis: rows of numbers, or Python objects such as strings."""
Metric: TypeAlias = Callable[[Points, Points], Floats]

EARTH_RADIUS_KM = 6371.0088
_FARTHEST = 1e150


def as_objects(points: Sequence[Any]) -> Points:
    return np.fromiter(points, object, len(points))


def _capped(distances: Floats) -> Floats:
    """A distance that overflowed, or is no number, counts as very far."""
    return np.fmin(distances, _FARTHEST, out=distances)


def euclidean(points: Points, others: Points) -> Floats:
    return _capped(cdist(points, others))


def manhattan(points: Points, others: Points) -> Floats:
    return _capped(cdist(points, others, "cityblock"))


def angular(directions: Points, others: Points) -> Floats:
    """In radians, between vectors of length 1."""
    # From the chord, since the arc cosine of a dot product cannot tell small angles apart.
    angles: Floats = 2 * np.arcsin(np.minimum(cdist(directions, others) / 2, 1.0))
    return angles


def _on_sphere(places: Floats) -> Floats:
    latitude, longitude = np.radians(places).T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def great_circle(points: Points, others: Points) -> Floats:
    """In kilometres, between latitudes and longitudes in degrees."""
    return EARTH_RADIUS_KM * angular(_on_sphere(points), _on_sphere(others))


def edit_distance(points: Points, others: Points) -> Floats:
    distances = process.cdist(points.tolist(), others.tolist(), scorer=Levenshtein.distance)
    return np.asarray(distances, dtype=float)


def metric_of(distance: Callable[[Any, Any], float]) -> Metric:
    def metric(points: Points, others: Points) -> Floats:
        distances = (distance(point, other) for point in points for other in others)
        flat = np.fromiter(distances, float, len(points) * len(others))
        return _capped(np.abs(flat)).reshape(len(points), len(others))

    return metric


METRICS = {
    "euclidean": euclidean,
    "manhattan": manhattan,
    "angular": angular,
    "great_circle": great_circle,
    "edit": edit_distance,
}

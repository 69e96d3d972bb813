"""A derived stream's levels, as the fields of its rows."""

import math

from bitspike.protocols.histograms import Histogram
from bitspike.protocols.samples import Point
from bitspike.protocols.unfinished import Unfinished


def columns_of(rows: list[Point], unfinished: Unfinished) -> dict[str, list[float]]:
    if not rows:
        return {}
    if not isinstance(rows[0][1], Histogram):
        return {"value": [_rounded(level) for _, level in rows]}
    counts, means, tails, has_buckets = [], [], [], False
    for _, level in rows:
        counts.append(_rounded(level.count))
        means.append(_rounded(level.mean()))
        tails.append(_rounded(level.quantile(0.99)))
        has_buckets |= bool(level.bounds)
    columns = {"rate": counts, "mean": means}
    for member in unfinished.members.values():
        if member.kind == "gauge_histogram":
            columns = {"count": counts, "mean": means}
    if has_buckets:
        columns["p99"] = tails
    return columns


def _rounded(value: float) -> float:
    """The arithmetic's last digits would look like movement in a steady series."""
    return float(f"{value:.6g}") if math.isfinite(value) else math.nan

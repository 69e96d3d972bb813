"""Version 2 names the members of records, keeps a series in less memory, and has a calendar."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitspike.model.layouts import record_places
from bitspike.model.migrations import from_1_alerts
from bitspike.model.migrations.layouts_1 import LAYOUTS
from bitspike_core.arrays import State
from bitspike_core.records import Members, members_of, records_of

_OPENING_ROWS, _NEWEST_ROWS, _RECENT_ROWS = 8, 65, 1024
_SINGLE, _WORD = struct.Struct("f"), struct.Struct("I")


def migrate(state: State) -> None:
    if "watch" in state:
        from_1_alerts.migrate_watch(state["watch"])
    for part, key in record_places(state):
        part[key] = np.frombuffer(part[key], LAYOUTS[key])
        if key in ("series", "ranker", "detector"):
            members = {path: member[0] for path, member in members_of(part[key]).items()}
            _migrate_detector(members)
            if key != "detector":
                _migrate_mixture(members)
                _migrate_forecast(members)
                from_1_alerts.migrate_calendar(members)
                is_gauge = key == "series" and part["counter"] is None
                from_1_alerts.add_prospect(members, is_gauge and bool(members["ordered"]))
            from_1_alerts.migrate_detector(members)
            part[key] = records_of({path: np.array([one]) for path, one in members.items()})


def _top_bits(values: NDArray[Any], kind: str) -> NDArray[Any]:
    """Floats rounded to the top half of their bits."""
    half = 4 * values.itemsize
    return np.array((values.view(f"i{values.itemsize}") + (1 << half - 1)) >> half).astype(kind)


def _migrate_detector(members: Members) -> None:
    del members["detector.views.shown"], members["detector.views.usual"]
    for name in ("rows", "values"):
        members[f"detector.records.{name}"] = members.pop(f"detector.views.sides.records.{name}")
    peaks, peak_turns, means, mean_turns = (
        members.pop(f"detector.{window}.{name}")
        for window in ("views.sides.window", "means")
        for name in ("values", "turns")
    )
    for window, values, turns in (
        ("value_peaks", peaks[0].view("i8"), peak_turns[0]),
        ("value_means", means[0].view("i8"), mean_turns[0]),
        ("other_peaks", _top_bits(peaks[1:], "i4"), peak_turns[1:]),
        ("volatility_means", _top_bits(means[1], "i4"), mean_turns[1]),
    ):
        members[f"detector.{window}.values"], members[f"detector.{window}.turns"] = values, turns
    count = int(members["detector.count"])
    unknown = np.zeros(_OPENING_ROWS)
    unknown[: count if count < _OPENING_ROWS else 0] = np.nan
    members["detector.opening.left_out"] = np.array(0, "i8")
    members["detector.opening.values"], members["detector.opening.times"] = unknown, unknown.copy()


def _migrate_mixture(members: Members) -> None:
    del members["mixture.shares"], members["mixture.experts.shares"]
    members["mixture.band"] = members["mixture.band"].astype("f4")
    weights, heap = members.pop("mixture.experts.weights"), members.pop("mixture.experts.counts")
    counts = np.hstack([heap[:, 1:2], heap[:, 2::2]])
    members["mixture.constant.weights"], members["mixture.others.weights"] = weights[0], weights[1:]
    members["mixture.constant.counts"] = counts[0].astype("i4")
    members["mixture.others.counts"] = counts[1:].astype("i2")


def _migrate_forecast(members: Members) -> None:
    for name in ("baseline", "daily", "regression.inputs"):
        del members[f"forecast.{name}"]
    products = members["forecast.regression.products"]
    members["forecast.regression.products"] = products[np.tril_indices(len(products))]
    count, first_values = int(members["forecast.count"]), members.pop("forecast.scratch")[0]
    if count < _OPENING_ROWS:
        members["detector.opening.values"] = first_values
    typical, visits = members["forecast.profiles.typical"], members.pop("forecast.profiles.visits")
    differences = (_top_bits(members["forecast.profiles.latest"] - typical, "u2") + 7) & 0xFFF8
    members["forecast.profiles.latest"] = (differences + visits) * (visits > 0)
    _migrate_recent(members, max(count - _OPENING_ROWS, 0))


def _migrate_recent(members: Members, count: int) -> None:
    ring = members.pop("forecast.profiles.recent")
    rows = np.arange(max(count - _RECENT_ROWS, 0), count)
    values = ring[rows % _RECENT_ROWS]
    newest, steps = np.zeros(_NEWEST_ROWS, "f4"), np.zeros(_RECENT_ROWS, "u2")
    newest[rows[-_NEWEST_ROWS:] % _NEWEST_ROWS] = values[-_NEWEST_ROWS:]
    start = end = float(values[0]) if count else 0.0
    shorts = []
    for value in values.tolist():
        short = (_WORD.unpack(_SINGLE.pack(value - end))[0] + 0x8000) >> 16
        end += _SINGLE.unpack(_WORD.pack(short << 16))[0]
        shorts.append(short)
    steps[rows % _RECENT_ROWS] = shorts
    recent = {"newest": newest, "steps": steps, "archived": count, "start": start, "end": end}
    members |= {f"forecast.recent.{name}": np.asarray(one) for name, one in recent.items()}

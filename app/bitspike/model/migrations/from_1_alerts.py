"""The calendar, detector and watch of version 2, warmed from what version 1 had learned."""

from typing import Any

import numpy as np

from bitspike_core.arrays import State
from bitspike_core.records import Members

_DAY_SLOTS, _WEEK_SLOTS, _NEW_SLOTS = 288, 336, 60 + 24
_HOURS = 338
_DAYS_BEFORE_1970 = 865_565
_OLD_FIVE_MINUTES, _OLD_HALF_HOURS = 3_333_333_333, 48_000_000
"""What version 1 called the start of 1970, in its profiles and in its schedule."""
_FITTED = {
    "value_novelty": 0.14,
    "relative_novelty": 1.02,
    "drift_novelty": 0.34,
    "volatility_novelty": 1.09,
    "value_distance": 0.68,
    "forecast_distance": 0.57,
    "step_distance": 1.46,
    "calendar_distance": 0.95,
    "novelty_youth": 0.31,
    "distance_youth": 0.87,
    "record_discount": 0.38,
    "slow_trust": 0.41,
    "burst_margin": 0.4,
    "fall_margin": 0.14,
    "wander_margin": 0.28,
    "slow_discount": 0.21,
    "least_errors": 8.22,
    "code_youth": 6.0,
    "code_margin": 8.0,
    "other_side_share": 0.56,
    "rare_share": 0.18,
    "spiky_margin": 3.99,
}


def _put(members: Members, part: str, kind: str, zeros: str = "", **given: Any) -> None:
    for name, value in (dict.fromkeys(zeros.split(), 0) | given).items():
        members[f"{part}{name}"] = np.array(value, kind)


def migrate_watch(watch: State) -> None:
    """An open incident has been rare in every field, for all that is known."""
    is_open = watch["levels"][3] > 0
    added = [0, 0, watch["levels"][2], 0, 0, (2**52 - 1) * is_open]
    watch["levels"] = np.append(watch["levels"], added)


def _migrate_profiles(members: Members) -> None:
    """The week's slots were corrections to the day's, and both began at another hour."""
    typical, latest = (members.pop(f"forecast.profiles.{name}") for name in ("typical", "latest"))
    times = _OLD_FIVE_MINUTES - _DAYS_BEFORE_1970 % 7 * _DAY_SLOTS + np.arange(7 * _DAY_SLOTS)
    day, week = times % _DAY_SLOTS, _DAY_SLOTS + times // 6 % _WEEK_SLOTS
    is_known = ((latest[day] > 0) & (latest[week] > 0)).reshape(-1, 6)
    sums = ((typical[day].astype("f8") + typical[week]).reshape(-1, 6) * is_known).sum(1)
    week_typical = sums / is_known.sum(1).clip(1)
    week_latest = (latest[week].reshape(-1, 6) * is_known).max(1)
    for name, old, weekly in (("typical", typical, week_typical), ("latest", latest, week_latest)):
        parts = [
            old[day[:_DAY_SLOTS]],
            weekly,
            np.zeros(_NEW_SLOTS),
            old[_DAY_SLOTS + _WEEK_SLOTS :],
        ]
        members[f"forecast.calendar.profiles.{name}"] = np.concatenate(parts).astype(old.dtype)
    for name in ("slot", "visit_sum", "visit_rows"):
        del members[f"forecast.profiles.{name}"]
    period = {name: members.pop(f"forecast.profiles.{name}") for name in ("period", "phase")}
    visits = "forecast.calendar.visits."
    _put(members, visits, "i4", "", rows=[0] * 5, **period)
    _put(members, visits, "i2", slot=[-1] * 5)
    _put(members, visits, "f4", typical=[np.nan] * 5)
    _put(members, visits, "f8", sum=[0] * 5)


def _migrate_leaps(members: Members) -> None:
    """The schedule's jumps cover two days."""
    half_hours, reach = members["detector.schedule.half_hours"], members["detector.schedule.reach"]
    kept = (half_hours > 0) & (half_hours > half_hours.max() - len(half_hours))
    hours, ticks = np.divmod(half_hours[kept].astype("i8") - _OLD_HALF_HOURS, 2)
    hours += 24 * _DAYS_BEFORE_1970
    shorts = (reach[kept, 2:].clip(0, 1e37).view("u4") >> 16 & 0xFFF0) + 6 * ticks[:, None] + 6
    ring = np.zeros((_HOURS, 2), "u2")
    np.maximum.at(ring, hours % _HOURS, shorts.astype("u2"))
    hour, calendar = hours.max(initial=0), "forecast.calendar."
    last = ring[hour % _HOURS].astype("u4")
    _put(members, calendar + "leaps.", "u2", hours=ring)
    _put(members, calendar + "leaps.", "i8", jitter=1)
    _put(members, calendar + "leaps.", "f8", "due_size")
    _put(members, calendar + "this_hour.", "i8", "due_by", hour=hour)
    _put(members, calendar + "this_hour.", "f4", sizes=((last & 0xFFF0) << 16).view("f4"))
    _put(members, calendar + "this_hour.", "i4", ticks=last & 0xF)


def migrate_calendar(members: Members) -> None:
    _migrate_profiles(members)
    _migrate_leaps(members)
    _put(members, "forecast.calendar.", "i8", wall=-1)
    _put(members, "forecast.calendar.", "i4", "is_holiday")
    _put(members, "forecast.calendar.", "f4", "slope", low=np.nan, high=np.nan)
    # The hour is a new season, before the last, which is none.
    errors, season = members["forecast.baseline_error"], int(members["forecast.season"])
    _put(members, "forecast.", "i8", season=4 if season == 3 else season)
    interval = members.pop("interval")
    _put(
        members,
        "forecast.",
        "f8",
        baseline_error=errors[[0, 1, 2, 3, 3]],
        interval=interval,
        last_interval=interval,
        last_baseline=members["forecast.location"][2] - members["forecast.residual"],
        offset=np.clip(members["forecast.drift"], -errors[season], errors[season]),
        heights=[0, 0],
        misses=[0, 0],
    )
    _put(members, "", "f8", stretch=1)


def _add_calendar_view(members: Members) -> None:
    added = {"views.sides.peaks": -np.inf, "records.values": -np.inf, "records.rows": -np.inf}
    for path, member in members.items():
        if path.startswith(("detector.views.", "detector.records.", "detector.other_peaks.")):
            blank = np.full_like(member[:1], added.get(path.removeprefix("detector."), 0))
            members[path] = np.concatenate([member, blank])
    members["detector.records.rows"] = members["detector.records.rows"].astype("f4")
    _put(members, "detector.", "i8", "calendar_blocks")
    _put(members, "detector.", "f8", "calendar_rows", long_means=[0, 0, 0])


def _migrate_excursion(members: Members) -> None:
    """Version 1 knew the level before the latest leap, for 256 rows."""
    home, until = members.pop("detector.home"), members.pop("detector.away_until")
    low, high, last = (members[f"detector.{name}"] for name in ("low", "high", "last"))
    tolerance = min(float(high - low), 1e300) / 3
    is_away = members["detector.count"] < until and abs(last - home) > tolerance
    rows = (members["detector.count"] + 256 - until) * is_away
    _put(members, "detector.", "f8", "former_until recovering_until", mindful_until=until)
    _put(
        members,
        "detector.",
        "i1",
        standing=is_away,
        has_varied=low < high,
        was_negative=min(last, -members["detector.records.values"][0, 1, 0]) < 0,
    )
    _put(
        members,
        "detector.excursion.",
        "f8",
        "peak former_reach rows_back rows_home",
        rows=rows,
        rows_away=rows,
        began_at=np.nan,
        side=np.sign(last - home),
        first=np.nan,
        size=abs(last - home),
        home=home,
        low=low,
        high=high,
        tolerance=tolerance,
        noise=tolerance / 2.5 + members["detector.grain"],
        swing=members["detector.views.centre"][5],
        former=[0, 0],
    )
    flags = "follows is_seasonal is_swinging is_floor was_constant"
    _put(members, "detector.excursion.", "i1", flags, is_told=is_away)


def migrate_detector(members: Members) -> None:
    for path in [
        path for path in members if path.startswith(("detector.tuning.", "detector.sched"))
    ]:
        del members[path]
    _put(members, "detector.tuning.", "f4", "", **_FITTED)
    narrowed = {name: members[f"detector.{name}"] for name in ("slowness", "freshness")}
    _put(members, "detector.", "f4", "", **narrowed)
    _migrate_excursion(members)
    _add_calendar_view(members)
    settings = {name: members.pop(f"detector.{name}") for name in ("direction", "min_deviation")}
    unset = "min_share min_duration new_normal_after"
    bounds = {"least": -np.inf, "greatest": np.inf}
    _put(members, "detector.settings.", "f8", unset, warning_at=14, **settings, **bounds)
    _put(members, "detector.code_lengths.", "f8", "centre limit")
    _put(members, "detector.code_lengths.", "f4", "peak")
    _put(members, "detector.code_lengths.", "i4", "blocks")
    _put(members, "detector.code_peaks.", "i2", values=[0] * 64)
    _put(members, "detector.code_peaks.", "u1", turns=[0] * 64)
    _put(members, "detector.cells.", "f8", "start per_width")
    _put(members, "detector.cells.", "i8", "total")
    _put(members, "detector.cells.", "u2", counts=[0] * 32)
    floor = "mean_rise largest_rise tooth latest trust level base allowed crest"
    _put(members, "detector.floor.", "f8", floor)


def add_prospect(members: Members, is_watched: bool) -> None:
    _put(members, "prospect.", "f8", "clock block_ends sum due")
    _put(members, "prospect.", "i4", "rows")
    _put(members, "prospect.", "i1", "standing side window")
    _put(members, "prospect.", "f4", "block_seconds pace relief", horizon=172_800 * is_watched)
    _put(members, "rooms.", "u2", shorts=np.zeros((2, 3, 24)))

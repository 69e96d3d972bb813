"""Series with a known right outcome. Each case takes a random generator and says if it had it."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from bitspike import Stream

HOUR, DAY, WEEK = 3600, 86_400, 604_800
MONDAY = 1_704_067_200
"""1 January 2024."""
CASES = {}


def case(*variants):
    def register(function):
        for variant in variants or [{}]:
            settings = ",".join(f"{name}={value}" for name, value in variant.items())
            CASES[f"{function.__name__}({settings})"] = (function, variant)
        return function

    return register


def each(name, *values):
    return [{name: value} for value in values]


def clock(days, interval):
    return MONDAY + interval * np.arange(days * DAY // interval, dtype=float)


def noisy(random, values, share=0.03):
    return values * (1 + share * random.normal(size=len(values)))


def hours(times):
    return times % DAY / HOUR


def is_weekday(times):
    return (times - MONDAY) % WEEK < 5 * DAY


def pages(values, times=None, **config):
    return Stream(config).observe(values, times).alert_codes > 0


def daily_cycle(random, times):
    return 100 - 40 * np.cos(2 * np.pi * times / DAY) + 2 * random.normal(size=len(times))


def office_hours(times):
    is_open = (hours(times) >= 9) & (hours(times) < 17)
    return 100 + is_open * np.where(is_weekday(times), 400, 60)


@case(*each("model", "adaptive", "universal"), {"spread": 0.1}, {"spread": 4}, {"rows": 1500})
def between_two_modes(random, model="adaptive", spread=1, rows=5000):
    values = random.choice([10, 90], rows) + spread * random.normal(size=rows)
    return pages(np.append(values, 50), model=model)[-1]


@case({}, {"interval": 300}, {"interval": 3600}, {"days": 5})
def rise_at_the_trough(random, interval=900, days=14):
    times = clock(days + 1, interval)
    values, row = daily_cycle(random, times), days * DAY // interval
    values[row] += 30
    return pages(values, times)[row]


@case(*each("absent", True, False), {"interval": 60}, {"days": 4})
def gap_in_a_cycle(random, absent=True, interval=900, days=14):
    times = clock(days + 2, interval)
    values, start = daily_cycle(random, times), MONDAY + (days + random.random()) * DAY
    gap = (times > start) & (times < start + random.uniform(2, 10) * HOUR)
    values[gap] = np.nan
    kept = ~gap if absent else slice(None)
    return not pages(values[kept], times[kept])[times[kept] > start].any()


@case({"before": 3600, "after": 300}, {"before": 60, "after": 1800})
def change_of_interval(random, before, after):
    times = np.r_[clock(10, before), clock(3, after) + 10 * DAY]
    return not pages(daily_cycle(random, times), times)[times >= MONDAY + 10 * DAY].any()


@case(*each("share", 0.5, 0), {"day": 0}, {"week": 19})
def poor_weekday(random, share=0.5, day=2, week=17):
    times = clock(140, DAY)
    values, row = noisy(random, np.where(is_weekday(times), 1000, 300)), 7 * week + day
    values[row] *= share
    paged = pages(values, times)
    return paged[row] and not paged[21:row].any()


@case(*each("interval", 300, 900, 3600), {"smooth": True}, {"smooth": True, "interval": 300})
def working_week(random, interval=3600, smooth=False):
    times = clock(49, interval)
    hump = np.sin((hours(times) - 7) * np.pi / 12).clip(0) * np.where(is_weekday(times), 400, 60)
    values = noisy(random, 100 + hump if smooth else office_hours(times))
    return not pages(values, times)[times >= MONDAY + 3 * WEEK].any()


@case(*each("interval", 300, 900, 3600), {"start": 3.3})
def weekly_job(random, interval=300, start=3):
    times = clock(49, interval)
    job = ((times - MONDAY - 6 * DAY - start * HOUR) % WEEK) < HOUR
    return not pages(noisy(random, 100 + 300 * job), times)[times >= MONDAY + 3 * WEEK].any()


@case(
    *each("interval", 15, 300, 3600),
    {"minutes": 10},
    {"jitter": 600},
    {"minutes": 30, "interval": 60},
)
def missed_nightly_job(random, interval=300, minutes=60, jitter=0):
    times = clock(11, interval)
    starts = MONDAY + DAY * np.arange(11) + 2 * HOUR + jitter * random.uniform(-1, 1, 11)
    since = times - starts[((times - MONDAY) // DAY).astype(int)]
    job = (since >= 0) & (since < 60 * minutes) & (times < MONDAY + 10 * DAY)
    paged = times[pages(noisy(random, 100 + 300 * job), times) & (times > MONDAY + 4 * DAY)]
    return len(paged) and 0 <= paged[0] - (MONDAY + 10 * DAY + 2 * HOUR) <= HOUR


@case({}, {"interval": 300}, {"days": 4})
def missing_peak(random, interval=15, days=8):
    times = clock(days + 1, interval)
    peak = np.sin((hours(times) - 8) * np.pi / 10).clip(0) * (hours(times) > 8)
    paged = pages(noisy(random, 100 + 200 * peak * (times < MONDAY + days * DAY)), times)
    late = times[paged & (times > MONDAY + 3 * DAY)] - (MONDAY + days * DAY)
    return len(late) and 8 * HOUR < late[0] < 13 * HOUR


@case(*each("interval", DAY, HOUR), {"interval": HOUR, "cycle": 30}, {"weekend": 0.4})
def month_ends(random, interval=DAY, cycle=0, weekend=1):
    times = clock(750, interval)
    days = times.astype("M8[s]").astype("M8[D]")
    is_end, stray = (days + 1).astype("M8[M]") != days.astype("M8[M]"), days == days[0] + 744
    usual = (100 - cycle * np.cos(2 * np.pi * times / DAY)) * np.where(
        is_weekday(times), 1, weekend
    )
    paged = pages(noisy(random, usual * np.where(is_end | stray, 3, 1)), times)
    around = is_end | np.roll(is_end, DAY // interval)
    return paged[stray].any() and not paged[around & (days > days[0] + 366)].any()


@case(*each("start", "2024-02-19", "2024-09-16"), {"interval": 300})
def clock_change(random, start="2024-02-19", interval=900):
    zone = ZoneInfo("Europe/Berlin")
    times = clock(49, interval) - MONDAY + np.datetime64(start, "s").astype(float)
    local = times + [datetime.fromtimestamp(time, zone).utcoffset().seconds for time in times]
    paged = pages(noisy(random, office_hours(local)), times, timezone=zone.key)
    return not paged[times > times[0] + 40 * DAY].any()


@case()
def holiday(random):
    times = clock(45, 900)
    is_off = (times - MONDAY) // DAY == 37
    values = noisy(random, office_hours(times + 4 * DAY * is_off))
    quiet = not pages(values, times, holidays=["02-07"])[times > MONDAY + 37 * DAY].any()
    return quiet and pages(values, times)[is_off].any()


@case(*each("interval", 15, 60, 300), {"healthy": 0}, {"leak": 0})
def heap(random, interval=60, healthy=2, leak=20):
    times = clock(healthy + 2, interval)
    collections = MONDAY + np.r_[0, random.uniform(1200, 2400, 400).cumsum()]
    teeth = np.interp(times, collections, np.arange(len(collections))) % 1
    leaking = (times - MONDAY - healthy * DAY).clip(0) / HOUR
    paged = pages(noisy(random, 500 + 400 * teeth + leak * leaking, 0.01), times)
    return (
        paged[leaking > 0].any() == bool(leak)
        and not paged[(leaking == 0) & (times > MONDAY + DAY)].any()
    )


@case(*each("interval", 60, 300, 900))
def error_ratio(random, interval):
    times = clock(8, interval)
    load = 3 + 1997 * np.sin((hours(times) - 6) * np.pi / 12).clip(0) ** 2
    requests, noon = random.poisson(load).clip(1), int(7.5 * DAY // interval)
    errors = random.binomial(requests, np.where(np.arange(len(times)) == noon, 0.1, 0.01))
    paged = pages({"requests": requests, "errors": errors, "ratio": errors / requests}, times)
    return paged[noon] and not paged[(load < 10) & (errors == 1)].any()


@case(
    *each("interval", None, 15, 300, 3600),
    {"model": "universal"},
    {"cycle": 30, "interval": 900},
    {"spread": 0.2},
)
def outage(random, interval=60, model="adaptive", cycle=0, spread=0.05):
    rows = np.arange(3500)
    usual = 100 + cycle * np.sin(rows * 2 * np.pi / 96)
    values = usual * random.lognormal(0, spread, len(rows))
    values[2000:2300] *= 8
    scores = Stream({"model": model}).observe(values, interval and MONDAY + interval * rows)
    during = [one for one in scores.incidents if 2000 <= one.opened_row < 2700]
    ends = [
        (one.opened_row, one.resolution, 2300 <= (one.resolved_row or 0) < 2400) for one in during
    ]
    return ends == [(2000, "recovered", True)] and not scores.alert_codes[2005:2700].any()


@case(*each("model", "adaptive", "universal"), {"cycle": 30})
def lasting_change(random, model="adaptive", cycle=0):
    rows = np.arange(7000)
    values = noisy(random, 100 + cycle * np.sin(rows * 2 * np.pi / 288))
    values[2000:5000] *= 3
    scores = Stream({"model": model}).observe(values, MONDAY + 300 * rows)
    (incident, *_) = (one for one in scores.incidents if one.opened_row >= 2000)
    is_accepted = (incident.resolution, incident.resolved_row) == ("new_normal", 2499)
    return is_accepted and not scores.alert_codes[5000:5600].any()


@case(*each("model", "adaptive", "universal"), {"kind": "integer"})
def up_falls(random, model="adaptive", kind="real"):
    ones = int(random.integers(100, 2000))
    stream = Stream({"model": model, "fields": {"value": {"type": kind}}})
    scores = stream.observe(1.0 * (np.arange(ones + 1000) < ones), clock(1, 15)[: ones + 1000])
    is_open = len(scores.incidents) == 1 and stream.incident is not None
    repair = stream.observe(np.ones(100), clock(1, 15)[ones + 1000 :][:100])
    is_repaired = [event.incident.resolution for event in repair.events] == ["recovered"]
    return "critical" in scores.alert[ones : ones + 3] and is_open and is_repaired


@case(*each("spread", 0, 1e-6), {"model": "universal"})
def tiny_change(random, spread=1e-6, model="adaptive"):
    values = np.repeat([0.50066, 0.50075], [600, 200]) + spread * random.normal(size=800)
    return "critical" not in Stream({"model": model}).observe(values).severity


@case(*each("interval", None, 2, 15))
def first_error(random, interval):
    counts = 1.0 * (np.arange(1000) > random.integers(100, 900))
    stream = Stream({"fields": {"value": {"type": "counter"}}})
    return "critical" not in stream.observe(counts, interval and clock(1, interval)[:1000]).severity


@case(
    {"second": "disk", "lasts": 200},
    {"second": "disk"},
    {"second": "cpu"},
    {"second": "cpu", "after": 15},
)
def second_fault(random, second, lasts=3, after=30):
    columns = {name: noisy(random, np.full(1500, 100.0)) for name in ("cpu", "disk")}
    columns["cpu"][1000 : 1000 + lasts] *= 2
    columns[second][1000 + after] *= 2
    scores = Stream().observe(columns)
    return (
        scores.alert[1000] and scores.alert[1000 + after] and scores.incidents[-1].field == second
    )


@case(*each("model", "adaptive", "universal"))
def band_within_bounds(random, model):
    columns = {"count": random.poisson(8, 2000), "share": 100 - random.exponential(1, 2000)}
    scores = Stream({"model": model, "fields": {"share": {"max": 100}}}).observe(columns)
    return np.nanmin(scores.band("count")) >= 0 and np.nanmax(scores.band("share")) <= 100

"""Which instances of a job have joined, and which have stopped while the others go on."""

import math

import numpy as np

from bitspike_core.arrays import Floats, Ints, Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import Records, layout

MISSED_SCRAPES = 8
_LEAST_PATIENCE = 30.0
_RETURN_SECONDS = 60.0
"""After a job was unheard for a while, its instances have this long to send what they kept."""
_UNKNOWN_INTERVAL = 3600.0
SETTLED_SCRAPES = 24
"""An instance that stops before these is not missed."""

JOB = layout(
    first="f8",
    clock="f8",  # its latest time
    resumed="f8",  # the time after its last gap
    heard_at="f8",  # this and the next are by the server's clock
    woke_at="f8",
)
INSTANCE = layout(
    job="i8",
    first="f8",
    last="f8",
    interval="f8",  # the shortest of its series', or infinity
    lag="f8",  # behind its job's clock, when it last reported
    noted="f8",  # the time that was last passed on as a visit
    heard_at="f8",
    restarted="f8",  # when one of its counters was last reset
    is_silent="?",
)
JOINED, SILENT, BACK, LATE = range(4)
"""LATE is BACK, with the rows that seemed to be missing."""


def new_job(first: float) -> tuple[object, ...]:
    return first, -math.inf, -math.inf, -math.inf, -math.inf


def new_instance(job: int) -> tuple[object, ...]:
    return job, math.inf, -math.inf, math.inf, 0.0, -math.inf, -math.inf, -math.inf, False


@inlined
def _patience(instance: Record) -> float:
    interval = instance.interval if instance.interval < math.inf else _UNKNOWN_INTERVAL
    return float(max(MISSED_SCRAPES * interval, _LEAST_PATIENCE))


@inlined
def _add(news: Floats, count: Ints, time: float, kind: int, instance: int, last: float) -> None:
    line = news[count[0]]
    line[0], line[1], line[2], line[3] = time, kind, instance, last
    count[0] += 1


@inlined
def _overdue_at(instance: Record, job: Record) -> float:
    if instance.first == math.inf:
        return math.inf
    return float(max(instance.last, job.resumed - instance.lag) + _patience(instance))


@kernel
def take_attendance(
    jobs: Records, instances: Records, visitors: Ints, times: Floats, now: float
) -> Floats:
    """From the times, in order, at which instances reported.

    Returns a line for each piece of news: its time, kind, instance, and that one's time before.
    """
    news, count = np.empty((2 * len(times) + len(instances), 4)), np.zeros(1, np.int64)
    for visit in range(len(times)):
        number, time = visitors[visit], times[visit]
        instance = instances[number]
        job, last, patience = jobs[instance.job], instance.last, _patience(instance)
        if now - job.heard_at > max(3 * instance.interval, _LEAST_PATIENCE):
            job.woke_at = now
        if time - job.clock > patience:
            job.resumed = time
        job.clock, job.heard_at, instance.heard_at = max(job.clock, time), now, now
        if time <= last:
            continue
        overdue_at = _overdue_at(instance, job)
        if instance.first > time:
            instance.first = time
            _add(news, count, time, JOINED, number, last)
        elif instance.is_silent:
            kind = BACK if time - last > patience else LATE
            _add(news, count, time, kind, number, last)
        elif overdue_at < time:
            _add(news, count, overdue_at, SILENT, number, last)
            _add(news, count, time, BACK, number, last)
        instance.last, instance.lag, instance.is_silent = time, job.clock - time, False
    for number in range(len(instances)):
        instance = instances[number]
        job = jobs[instance.job]
        overdue_at = _overdue_at(instance, job)
        is_excused = instance.heard_at < job.woke_at and now < job.woke_at + _RETURN_SECONDS
        if overdue_at <= job.clock - instance.lag and not (instance.is_silent or is_excused):
            instance.is_silent = True
            _add(news, count, overdue_at, SILENT, number, instance.last)
    return news[: count[0]]

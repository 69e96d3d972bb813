"""What one weigher has learned of a fleet's past, for another that has not seen it."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from bitspike.errors import DamagedState, InvalidInput
from bitspike.shards.records import Unsealer, seal
from bitspike.situations.jobs import JobProfile
from bitspike.situations.weigher import Weigher
from bitspike_core.situations.attendance import new_job
from bitspike_core.situations.kins import new_kin
from bitspike_core.situations.routines import ROUTINES

LESSONS = "lesson"
"""A kind of document, which the weigher deletes once it has taken it in."""


_Routine = tuple[float, float, Annotated[int, Meta(ge=0, lt=2**31)]]


class _Kin(Struct, array_like=True):
    key: int
    first: float
    rows: float
    week: float
    low: float
    high: float
    typical: float
    trickle: float
    routines: Annotated[list[_Routine], Meta(min_length=ROUTINES, max_length=ROUTINES)]


class _Job(Struct):
    first: float
    known: JobProfile
    kins: list[_Kin] = []


Lesson = dict[str, _Job]

unseal_lesson = Unsealer(Lesson, "a lesson")


def lesson_of(weigher: Weigher) -> bytes:
    registry = weigher.registry
    lesson = {
        name: _Job(float(registry.jobs[name]["first"]), job) for name, job in weigher.jobs.items()
    }
    for record in registry.kins.records.tolist():
        key, job, _, first, rows, week, lows, highs, typical, trickle, routines = record
        if (low := float(min(lows))) <= (high := float(max(highs))):
            kin = _Kin(key, first, rows, week, low, high, typical, trickle, routines.tolist())
            lesson[registry.jobs.keys[job]].kins.append(kin)
    return seal(lesson)


def check_lesson(sealed: bytes) -> None:
    try:
        lesson = unseal_lesson(sealed)
    except (DamagedState, msgspec.MsgspecError) as error:
        raise InvalidInput(f"this is not what a replay has learned: {error}") from error
    if any(not 0 <= kin.key < 2**63 for job in lesson.values() for kin in job.kins):
        raise InvalidInput("this is not what a replay has learned: a key is out of range")


def apply_lesson(weigher: Weigher, lesson: Lesson) -> None:
    """Applying it again changes nothing."""
    registry = weigher.registry
    for name, taught in lesson.items():
        number = registry.jobs.number(name, new_job(taught.first))
        first = registry.jobs[name]["first"] = min(taught.first, registry.jobs[name]["first"])
        job, known = weigher.jobs.setdefault(name, JobProfile()), taught.known
        for own, other in (
            (job.threshold, known.threshold),
            (job.harm_threshold, known.harm_threshold),
        ):
            for record in other.records:
                own.learn(*record)
        job.grew_at = max(job.grew_at, known.grew_at)
        job.versions |= known.versions
        for each in taught.kins:
            registry.kins.number(each.key, new_kin(each.key, number, first))
            kin = registry.kins[each.key]
            if not kin["rows"]:
                kin["typical"], kin["trickle"] = each.typical, each.trickle
            kin["first"], kin["week"] = min(kin["first"], each.first), max(kin["week"], each.week)
            if each.rows > kin["rows"]:
                kin["routines"] = each.routines
            kin["rows"] = max(kin["rows"], each.rows)
            kin["lows"][0] = min(kin["lows"][0], each.low)
            kin["highs"][0] = max(kin["highs"][0], each.high)

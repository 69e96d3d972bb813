"""From a case to the situation that is stored, and to the notices that are sent."""

from bitspike.shards.notices import Kind, SituationNotice
from bitspike.shards.situations import Moment, Situation
from bitspike.situations.cases import Case
from bitspike.situations.evidence import Departure
from bitspike.situations.jobs import JobProfile
from bitspike.situations.links import spread
from bitspike.situations.ranking import rank
from bitspike.situations.registry import LineRegistry
from bitspike.situations.verdicts import pattern_of
from bitspike.situations.wording import SILENCE, clock_time, counted, summarise

LONG_PAST_SECONDS = 3 * 3600.0
"""Longer than Prometheus keeps samples that it cannot send, so an outage loses no page."""
REMINDER_SECONDS = 4 * 3600.0

_SUSPECTS = 20
_LATE_ROWS_SECONDS = 5.0
_VERSION_SECONDS = 900.0
_MOST_NOTES, _MOST_PLACES = 3, 200


def _start_of(members: list[Departure]) -> float:
    heaviest = max(each.top_weight for each in members)
    return min(each.began for each in members if each.top_weight >= heaviest / 2)


def _versions(
    case: Case, started_at: float, jobs: dict[str, JobProfile], registry: LineRegistry
) -> list[str]:
    """Those that appeared in its jobs shortly before it began, the latest first."""
    latest = started_at + spread(case.members[0])
    found = [
        (seen, f"{name or 'The fleet'} got {version} at {clock_time(seen)}.")
        for name in {member.place.job for member in case.members}
        for version, seen in jobs[name].versions.items()
        if started_at - _VERSION_SECONDS <= seen <= latest
        and seen > registry.jobs[name]["first"] + 2 * case.interval
    ]
    return [f"New version: {text}" for _, text in sorted(found, reverse=True)[:_MOST_NOTES]]


def situation_of(
    case: Case, clock: float, now: float, jobs: dict[str, JobProfile], registry: LineRegistry
) -> Situation:
    """This also brings the case's timeline up to date."""
    members, series = case.members, len({member.id for member in case.members})
    ranked = rank(members, _SUSPECTS)
    started_at = _start_of(members)
    notes, kinds = (
        _versions(case, started_at, jobs, registry),
        {each.kind for each in case.timeline},
    )
    changed = f"{counted(series, 'series', 'series')} changed."
    if not kinds:
        case.note(case.opened_at, "opened", changed)
    elif len(members) >= 2 * case.shown[0] and case.resolved_at is None:
        case.note(max(each.began for each in members[case.shown[0] :]), "grew", changed)
    if case.escalated_at not in (None, case.opened_at) and "escalated" not in kinds:
        case.note(case.escalated_at or 0.0, "escalated", "It became critical.")
    if case.resolved_at is not None and "resolved" not in kinds:
        case.note(case.resolved_at, "resolved", f"Resolved: {case.resolution}.".replace("_", " "))
    case.shown = len(members), clock
    first = min((suspect for _, suspect in ranked), key=lambda suspect: suspect.since)
    timeline = [Moment(first.since, "started", first.explanation), *case.timeline]
    shared = set.intersection(*(set(member.labels.items()) for member in members))
    named = {departure.place for departure, _ in ranked}
    elsewhere = {
        each.place: (each.stream, each.labels) for each in members if each.place not in named
    }
    return Situation(
        id=case.id,
        state="open" if case.resolved_at is None else "resolved",
        severity=case.severity,
        summary=summarise(ranked, case.is_harmful, started_at, notes),
        started_at=started_at,
        opened_at=case.opened_at,
        escalated_at=case.escalated_at,
        resolved_at=case.resolved_at,
        resolution=case.resolution,
        detected_at=case.detected_at,
        updated_at=now,
        labels=dict(sorted(shared)),
        series=series,
        suspects=[suspect for _, suspect in ranked],
        notes=notes,
        timeline=sorted(timeline, key=lambda moment: moment.at),
        pattern=pattern_of(members),
        quieted_by=case.quieted_by,
        places=[*elsewhere.values()][:_MOST_PLACES],
    )


def _is_too_early(case: Case, clock: float, now: float) -> bool:
    if case.resolved_at is not None:
        return False
    if case.severity == "warning":
        # Most faults pass through a warning on their way up, which would be a second message.
        return clock < case.opened_at + spread(case.members[0])
    # Rows that seem to be missing may be in the rest of a request that is still being committed.
    is_silence = all(each.sentence == SILENCE for each in case.members if each.is_marked)
    return is_silence and now < case.detected_at + _LATE_ROWS_SECONDS


def news_of(case: Case, clock: float, now: float, is_acknowledged: bool) -> list[Kind]:
    """What has yet to be told. What is long past is told only if it lasts into the present."""
    kinds: list[Kind] = []
    latest = clock if case.resolved_at is None else case.resolved_at
    is_present = now - latest < max(LONG_PAST_SECONDS, 3 * case.interval)
    is_void = case.resolution in ("merged", "withdrawn")
    if case.told is None:
        is_moot = case.quieted_by or is_void or (case.notices and case.resolved_at)
        if is_present and not is_moot and not _is_too_early(case, clock, now):
            kinds.append("opened")
    elif case.told != case.severity:
        kinds.append("escalated")
    elif case.resolved_at is None and is_acknowledged != case.is_acknowledged:
        kinds.append("acknowledged" if is_acknowledged else "unacknowledged")
    elif case.resolved_at is None and case.severity == "critical" and not is_acknowledged:
        kinds += ["reminder"] if now > case.told_at + REMINDER_SECONDS else []
    if case.resolved_at is not None and (case.told or kinds):
        kinds.append("resolved")
    return kinds


def notice_of(case: Case, kind: Kind, situation: Situation, now: float) -> SituationNotice:
    case.notices += 1
    case.is_acknowledged = kind == "acknowledged" or (kind == "escalated" and case.is_acknowledged)
    case.told, case.told_at = None if kind == "resolved" else case.severity, now
    return SituationNotice(f"{case.id}-{case.notices}-{kind}", kind, now, situation)

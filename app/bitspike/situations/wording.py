"""The sentences of a page: what is wrong, where, since when, and the likeliest cause."""

from datetime import UTC, datetime

from bitspike.model.fields.wording import tell_apart
from bitspike.model.inputs import LONE_FIELD
from bitspike.model.timestamps import EARLIEST, LATEST
from bitspike.service.patterns import without_labels
from bitspike.shards.situations import Suspect
from bitspike.situations.evidence import Departure
from bitspike.situations.identity import UNSPOKEN_LABELS, kin_labels, pod_of

SILENCE = "stopped reporting"
_SPOKEN_LABELS, _LONGEST_SUBJECT = 4, 160


def clock_time(seconds: float) -> str:
    moment = datetime.fromtimestamp(min(max(seconds, EARLIEST), LATEST), UTC)
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _subject(departure: Departure) -> str:
    metric = without_labels(departure.stream, departure.labels)
    pairs = (f'{a}="{b}"' for a, b in kin_labels(departure.labels) if a not in UNSPOKEN_LABELS)
    # Short labels, such as a route or a code, tend to be the telling ones.
    spoken = sorted(sorted(pairs, key=len)[:_SPOKEN_LABELS])
    name = metric.removesuffix(":histogram") + (f"{{{','.join(spoken)}}}" if spoken else "")
    name = name if len(name) <= _LONGEST_SUBJECT else name[: _LONGEST_SUBJECT - 1] + "…"
    if departure.field not in (None, LONE_FIELD):
        return f"{departure.field} of {name}"
    return f"rate of {name}" if departure.is_rate and not metric.endswith("rate") else name


def _where(departure: Departure, count: int) -> str:
    job, instance = departure.place.job, pod_of(departure.labels) or departure.place.instance
    if count > 1:
        return f"{count:,} instances of {job}" if job else f"{count:,} instances"
    return f"{instance} ({job})" if job and instance else instance or job


def explain(departure: Departure, count: int) -> str:
    where = _where(departure, count)
    if departure.sentence == SILENCE:
        return f"{where} {SILENCE}."
    subject = _subject(departure) + (f" on {where}" if where else "")
    if departure.sentence:
        return f"{subject}: {departure.sentence}"
    if departure.level != departure.level or departure.usual != departure.usual:
        return f"{subject} was unusual."
    level, usual = tell_apart(departure.level, departure.usual)
    if departure.is_born and departure.usual:
        return f"{subject} began at {level}, where its siblings have {usual}."
    if departure.is_born:
        return f"{subject} is new, and already at {level}."
    verb = "rose" if departure.level > departure.usual else "fell"
    return f"{subject} {verb} from {usual} to {level}."


def summarise(
    ranked: list[tuple[Departure, Suspect]], is_harmful: bool, started_at: float, notes: list[str]
) -> str:
    """What is wrong is the widest harm, or else the first suspect."""
    cause = ranked[0][1]
    harmful = (suspect for departure, suspect in ranked if departure.harm and is_harmful)
    wrong = max(harmful, key=lambda suspect: suspect.count, default=cause)
    sentences = [f"{wrong.explanation.removesuffix('.')}, since {clock_time(started_at)}."]
    if wrong is not cause:
        sentences.append(f"Likeliest cause: {cause.explanation}")
    return " ".join(sentences + notes[:1])

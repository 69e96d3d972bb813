"""The floor of a sawtooth, such as a heap after each collection. A leak raises it."""

from bitspike_core.alerts.severity import WARNING
from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import layout

FLOOR = layout(
    mean_rise="f8",
    largest_rise="f8",  # since the last fall
    tooth="f8",  # an average of the falls
    latest="f8",  # the value after the last of them
    trust="f8",  # the share of falls that undid a gradual climb
    level="f8",  # an average of the values after those
    base="f8",  # its lowest of late
    allowed="f8",  # a gain that is no news: it has been reported, or has gone away before
    crest="f8",  # the largest gain since it was at its base
)

_TRUSTED = 0.6
_LEAK_IN_TEETH = 0.5


@kernel
def _collect(floor: Record, value: float, fall: float) -> float:
    climb = value + fall - floor.latest
    is_tooth = 0.5 * fall < climb < 2.0 * fall and floor.largest_rise < 0.6 * fall
    floor.latest, floor.largest_rise = value, 0.0
    floor.tooth += 0.25 * (fall - floor.tooth)
    floor.trust += 0.125 * (is_tooth - floor.trust)
    floor.level += 0.25 * (value - floor.level)
    if floor.trust < _TRUSTED or value < floor.base - floor.tooth:
        floor.base = floor.level = value
        floor.crest = 0.0
    floor.base = min(floor.base + (floor.level - floor.base) / 512.0, floor.level)
    gain = min(floor.level, value) - floor.base
    floor.crest = max(floor.crest, floor.level - floor.base)
    if floor.level - floor.base < 0.25 * floor.crest:
        is_leak = floor.crest > 2.0 * floor.tooth
        floor.allowed, floor.crest = 0.0 if is_leak else max(floor.allowed, 1.5 * floor.crest), 0.0
    if gain <= max(_LEAK_IN_TEETH * floor.tooth, floor.allowed):
        return 0.0
    floor.allowed = 4.0 * gain
    return WARNING + 4.0


@inlined
def floor_score(floor: Record, value: float, step: float) -> float:
    """Score, then learn. Only the row after a fall can score."""
    floor.mean_rise += (max(step, 0.0) - floor.mean_rise) / 32.0
    floor.largest_rise = max(floor.largest_rise, step)
    if -step > max(3.0 * floor.mean_rise, 0.5 * floor.tooth):
        return _collect(floor, value, -step)
    floor.tooth *= 1.0 - 1.0 / 4096.0  # so that one great fall does not hide all others
    return 0.0

"""Whether two metrics are related: do their small, ordinary forecast errors move together?

Each metric of a job keeps the summed errors of all its series in each of the last few time steps.
Summing over instances leaves what they share, such as a dependency's latency.
"""

import math

import numpy as np

from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined
from bitspike_core.records import layout

STEPS = 128
_FEWEST_STEPS = 24
_SIGMAS = 4.5

RIPPLES = layout(
    key="i8",
    seconds="f8",  # in a step: a power of two, so that any two metrics' steps nest. 0 until known
    latest="i8",  # step
    sums=("f4", STEPS),
)


@inlined
def add_ripple(ripples: Record, time: float, interval: float, error: float) -> None:
    if not ripples.seconds:
        ripples.seconds = 2.0 ** math.ceil(math.log2(max(interval, 1.0)))
    step = int(time / ripples.seconds)
    for passed in range(max(ripples.latest, step - STEPS), step):
        ripples.sums[(passed + 1) % STEPS] = 0.0
    ripples.latest = max(ripples.latest, step)
    if step > ripples.latest - STEPS:
        ripples.sums[step % STEPS] += error


def are_related(first: np.void, second: np.void, before: float) -> bool:
    """By the steps that ended before this time."""
    seconds = max(first["seconds"], second["seconds"])
    if not (first["seconds"] and second["seconds"]):
        return False
    start, lines = before // seconds - STEPS, []
    for ripples in (first, second):
        steps = np.arange(ripples["latest"] - STEPS, ripples["latest"]) + 1
        places = (steps * ripples["seconds"] // seconds - start).astype(np.int64)
        is_within = (places >= 0) & (places < STEPS)
        lines.append(
            np.bincount(places[is_within], ripples["sums"][steps[is_within] % STEPS], STEPS)
        )
    # Differences drop the slow drift that a daily load gives to everything.
    changes = np.diff(np.array(lines)[:, np.all(lines, axis=0)])
    if changes.shape[1] < _FEWEST_STEPS or not changes.std(axis=1).all():
        return False
    # Neighbouring differences share a term, so three count as two.
    return bool(abs(np.corrcoef(changes)[0, 1]) * math.sqrt(changes.shape[1] / 1.5) > _SIGMAS)

"""Kernels that code labels by their numbers.

A label seen c times in n rows has the chance (c - discount) / (n + concentration), and the rest is
the chance of a new one: the Pitman-Yor predictive. KT on m labels is its case (-1/2, m/2).
Where labels may drift, that law is mixed with experts that also trust the last few rows.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Floats, Ints, Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.draws import uniform_draw
from bitspike_core.kt import kt_mass
from bitspike_core.records import layout
from bitspike_core.trace import BITS, CELL, CELL_BITS, LONE_LINES, RANK, SCORE, VIEW

WINDOWS = (1, 16, 256)
MOST_CELLS = 64
"""In the measure on pairs, labels from this one on share a cell."""
VIEW_NAMES = ("rare label", "new label", "surge")

_LONGEST = WINDOWS[-1]
_SURGE_VIEW = VIEW_NAMES.index("surge")
_SURGE_WINDOW = 32
_SURGE_MEMORY = 2048
_SURGE_CLIP = 8.0
"""So that one outage does not teach the model to expect the next."""
_TRUST_RANGE = (0.05, 0.999)

MEMORY = layout(
    rows=np.int64,
    labels=np.int64,  # how many have a number
    forgotten_rows=np.int64,
    forgotten_labels=np.int64,
    seed=np.int64,
    is_closed=np.int64,
    drifts=np.int64,
    # Labels grouped by the bit length of their counts, which gives a tail in a few steps.
    octave_rows=(np.int64, 64),
    octave_labels=(np.int64, 64),
    weights=(np.float64, len(WINDOWS) + 1),  # the last is the law of all rows alone
    trust=(np.float64, len(WINDOWS)),
    mean_surge=np.float64,
    recent=(np.int16, 2 * _LONGEST),  # a ring, written twice so that any window is contiguous
)
Memory = NDArray[np.void]


@inlined
def _octave(count: int) -> int:
    return math.frexp(float(count))[1]


@inlined
def _open_prior(memory: Record) -> tuple[float, float, float]:
    """The discount, concentration and weight of a new label, for labels that are not listed.

    The share of labels seen once estimates the discount. While there are none the concentration
    shrinks as it does for a Dirichlet mixture over alphabet sizes, so a new label is a surprise.
    """
    occupied = memory["labels"] - memory["octave_labels"][0]
    discount = max(memory["octave_labels"][1] - 1, 0) / (occupied + 1)
    concentration = (occupied + 1) / (2 * math.sqrt(memory["rows"] + 1))
    return discount, concentration, concentration + discount * occupied + memory["forgotten_rows"]


@inlined
def _prior(memory: Record) -> tuple[float, float, float]:
    if memory["is_closed"]:
        return -kt_mass(0.0, 1.0), kt_mass(0.0, float(memory["labels"])), 0.0
    return _open_prior(memory)


@inlined
def _tail_bits(memory: Record, octave: int) -> float:
    """-log2 of the chance of a new label, or of one that is about as rare as this one or rarer."""
    discount, concentration, tail = _open_prior(memory)
    for rarer in range(1, octave + 1):
        tail += memory["octave_rows"][rarer] - discount * memory["octave_labels"][rarer]
    return max(math.log2((memory["rows"] + concentration) / tail), 0.0)


@inlined
def _rows_before(counts: Ints, label: int) -> int:
    rows = 0
    for earlier in range(label):
        rows += counts[earlier]
    return rows


@inlined
def _tally(memory: Record, label: int, newest: int, oldest: int) -> tuple[int, int]:
    """From `newest` to `oldest` rows ago, how many labels equal this one, and how many are less."""
    end = memory["rows"] % _LONGEST + _LONGEST
    equal = less = 0
    for place in range(np.uint64(end - oldest), np.uint64(end - newest)):
        equal += memory["recent"][place] == label
        less += memory["recent"][place] < label
    return equal, less


@kernel
def _mix(
    memory: Record, label: int, chance: float, below: float, learn: np.bool_
) -> tuple[float, float]:
    """The mixture's chance of a label and of those before it, given the same from all rows."""
    rows, weights, trust = memory["rows"], memory["weights"], memory["trust"]
    mixed_chance, mixed_below = weights[-1] * chance, weights[-1] * below
    for expert in range(len(WINDOWS)):
        window = min(WINDOWS[expert], rows)
        equal, less = _tally(memory, label, 0, window)
        trusted = trust[expert] * equal / window
        own = trusted + (1 - trust[expert]) * chance
        mixed_chance += weights[expert] * own
        mixed_below += weights[expert] * (below + trust[expert] * (less / window - below))
        if learn:
            weights[expert] *= own
            step = (trusted / own - trust[expert]) / min(rows + 1, _LONGEST)
            trust[expert] = min(max(trust[expert] + step, _TRUST_RANGE[0]), _TRUST_RANGE[1])
    if learn:
        # Switching at a rate of 1/n costs O(log n) bits against any one expert.
        weights[-1] *= chance
        switch = 1 / (rows + 1)
        kept = (1 - switch) / mixed_chance
        for expert in range(len(weights)):
            weights[expert] = kept * weights[expert] + switch / len(weights)
    return mixed_chance, mixed_below


@inlined
def _surge_bits(memory: Record, label: int, chance: float) -> float:
    """How unlikely a label's recent share is, by Chernoff's bound, if it is above its usual one.

    Independent rows give a third of a bit on average. Labels that come in runs give more all the
    time, and are scaled down to that.
    """
    rows = memory["rows"]
    window = min(_SURGE_WINDOW, rows)
    matches = _tally(memory, label, 0, window)[0]
    earlier = _tally(memory, label, window, min(_LONGEST, rows))[0]
    usual = max(chance, earlier / (_LONGEST - _SURGE_WINDOW))  # a lasting shift soon is usual
    share, bits = matches / window, 0.0
    if share > usual:
        bits = matches * math.log2(share / usual)
        if share < 1:
            bits += (window - matches) * math.log2((1 - share) / (1 - usual))
    scale: float = max(3 * memory["mean_surge"], 1.0)
    step = min(bits, _SURGE_CLIP * scale) - memory["mean_surge"]
    memory["mean_surge"] += step / min(rows, _SURGE_MEMORY)
    return bits / scale


@kernel
def code_labels(
    memories: Memory,
    counts: Ints,
    labels: Ints,
    spellings: Floats,
    first_row: int,
    trace: Floats,
) -> None:
    """Score, then count. -1 is missing, and new labels take the next numbers, in order.

    `spellings` are the costs of the new labels' text.
    """
    memory = memories[0]
    first_new = memory["labels"]
    for row in range(len(labels)):
        label = labels[row]
        for line in range(len(trace)):
            trace[line, row] = 0.0 if line <= SCORE else math.nan
        if label < 0:
            continue
        count, is_new = counts[label], label == memory["labels"]
        octave = _octave(count)
        discount, concentration, new_weight = _prior(memory)
        weight = new_weight if is_new else count - discount
        total = memory["rows"] + concentration
        spelling = spellings[label - first_new] if is_new else 0.0
        trace[SCORE, row], trace[VIEW, row] = _tail_bits(memory, octave), count == 0

        chance, below = weight / total, 0.0
        if len(trace) > LONE_LINES:
            below = (_rows_before(counts, label) - discount * label) / total
            cell = min(label, MOST_CELLS - 1)
            trace[CELL, row], trace[CELL_BITS, row] = cell, spelling
            if cell == MOST_CELLS - 1:
                shared = total - (_rows_before(counts, cell) - discount * cell)
                trace[CELL_BITS, row] += math.log2(shared / weight)
        if memory["drifts"] and memory["rows"]:
            chance, below = _mix(memory, label, chance, below, np.bool_(True))
            # Counting new labels in keeps an id that is sent a few times from being a surge.
            surge = _surge_bits(memory, label, (weight + new_weight) / total)
            if surge > trace[SCORE, row]:
                trace[SCORE, row], trace[VIEW, row] = surge, _SURGE_VIEW
        trace[BITS, row] = spelling + max(-math.log2(chance), 0.0)
        if len(trace) > LONE_LINES:
            rank = below + chance * uniform_draw(memory["seed"], first_row + row)
            trace[RANK, row] = min(rank, 1 - 2.0**-53)

        memory["labels"] += is_new
        memory["octave_labels"][octave] -= not is_new
        memory["octave_rows"][octave] -= count
        octave += (count + 1) >> octave
        memory["octave_labels"][octave] += 1
        memory["octave_rows"][octave] += count + 1
        counts[label] = count + 1
        place = memory["rows"] % _LONGEST
        memory["recent"][place] = memory["recent"][place + _LONGEST] = label
        memory["rows"] += 1


@kernel
def score_labels(
    memories: Memory, counts: Ints, labels: Ints, spellings: Floats, trace: Floats
) -> None:
    """Score each label as the next one. Every new label has the next number, and a spelling."""
    twin, lines = np.empty_like(memories), np.empty((len(trace), 1))
    for row in range(len(labels)):
        twin[0], count = memories[0], counts[labels[row]]
        code_labels(twin, counts, labels[row : row + 1], spellings[row : row + 1], row, lines)
        counts[labels[row]] = count
        for line in range(len(trace)):
            trace[line, row] = lines[line, 0]


@kernel
def predict_labels(memories: Memory, counts: Ints, chances: Floats) -> None:
    """The chance of each numbered label, and in the last place that of a new one."""
    memory = memories[0]
    discount, concentration, new_weight = _prior(memory)
    for label in range(len(chances)):
        weight = new_weight if label == memory["labels"] else counts[label] - discount
        chances[label] = weight / (memory["rows"] + concentration)
        if memory["drifts"] and memory["rows"]:
            chances[label] = _mix(memory, label, chances[label], 0.0, np.bool_(False))[0]

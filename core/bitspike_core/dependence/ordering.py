"""The best acyclic choice among scored parent sets, by local search over variable orders."""

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import inlined, kernel
from bitspike_core.draws import uniform_draw

Masks = NDArray[np.uint64]
Choices = tuple[Ints, Masks, Floats]
"""Each variable's parent sets, best first and ending with the empty one: starts, sets, scores."""

_KICKS_PER_VARIABLE = 10
_TOLERANCE = 1e-6


def best_parents(scored: list[dict[frozenset[int], float]], order: Ints) -> list[frozenset[int]]:
    """Improve `order` in place, and give each variable's best parents among those before it."""
    ranked = [_undominated(scores) for scores in scored]
    starts = np.cumsum([0, *map(len, ranked)])
    masks = np.array(
        [sum(1 << n for n in parents) for sets in ranked for parents in sets], np.uint64
    )
    scores = np.array(
        [scored[child][parents] for child, sets in enumerate(ranked) for parents in sets]
    )
    _search((starts, masks, scores), order, _KICKS_PER_VARIABLE * len(order))
    places = np.argsort(order)
    earlier = [set(order[:place].tolist()) for place in places]
    return [
        next(filter(before.issuperset, sets)) for before, sets in zip(earlier, ranked, strict=True)
    ]


def _undominated(scores: dict[frozenset[int], float]) -> list[frozenset[int]]:
    kept: list[frozenset[int]] = []
    for parents in sorted(scores, key=lambda parents: -scores[parents]):
        if not any(map(parents.issuperset, kept)):
            kept.append(parents)
    return kept


@inlined
def _bit(variable: int) -> np.uint64:
    return np.uint64(1) << np.uint64(variable)


@inlined
def _best_score(choices: Choices, child: int, allowed: np.uint64) -> float:
    starts, masks, scores = choices
    choice = starts[child]
    while masks[choice] & ~allowed:
        choice += 1
    return float(scores[choice])


@kernel
def _move(order: Ints, source: int, target: int) -> None:
    step = 1 if target > source else -1
    for place in range(source, target, step):
        order[place], order[place + step] = order[place + step], order[place]


@kernel
def _climb(choices: Choices, order: Ints) -> float:
    """Move each variable to its best place until none moves, and return the order's score."""
    last = len(order) - 1
    total = -np.inf
    while True:
        for variable in range(len(order)):
            source = 0
            while order[source] != variable:
                source += 1
            _move(order, source, last)
            before = np.uint64(0)
            passed = best = 0.0  # What the variables passed so far lose by coming before it.
            target = -1
            for place in range(len(order)):
                score = passed + _best_score(choices, variable, before)
                if target < 0 or score > best + (-_TOLERANCE if place == source else _TOLERANCE):
                    best, target = score, place
                other = order[place]
                passed += _best_score(choices, other, before)
                passed -= _best_score(choices, other, before | _bit(variable))
                before |= _bit(other)
            _move(order, last, target)
        previous, total, before = total, 0.0, np.uint64(0)
        for variable in order:
            total += _best_score(choices, variable, before)
            before |= _bit(variable)
        if total < previous + _TOLERANCE:
            return total


@kernel
def _search(choices: Choices, order: Ints, kicks: int) -> None:
    """Iterated local search: disturb the order, climb, and keep whatever is no worse."""
    best = _climb(choices, order)
    trial = np.empty(len(order), np.int64)
    for kick in range(kicks):
        for place in range(len(order)):
            trial[place] = order[place]
        for move in range(2 + kick % len(order)):
            source = int(uniform_draw(kick, 2 * move) * len(order))
            _move(trial, source, int(uniform_draw(kick, 2 * move + 1) * len(order)))
        score = _climb(choices, trial)
        if score > best - _TOLERANCE:
            best = max(best, score)
            for place in range(len(order)):
                order[place] = trial[place]

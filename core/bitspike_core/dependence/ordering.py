"""The best acyclic choice among scored parent sets, by local search over variable orders."""

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import inlined, kernel
from bitspike_core.draws import uniform_draw

Masks = NDArray[np.uint64]
Choices = tuple[Ints, Masks, Floats, Ints]
"""Each variable's parent sets, best first and ending with the empty one: starts, sets, scores, and
for each child and parent the first of those sets that holds the parent."""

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
    holds = masks[:, None] >> np.arange(len(order), dtype=np.uint64) & np.uint64(1)
    firsts = np.minimum.reduceat(
        np.where(holds, np.arange(len(masks))[:, None], len(masks)), starts[:-1]
    )
    _search((starts, masks, scores, firsts), order, _KICKS_PER_VARIABLE * len(order))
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
def _first_allowed(masks: Masks, choice: int, stop: int, allowed: np.uint64) -> int:
    """Among the choices from this one up to `stop`, which stands if none is."""
    while choice < stop and masks[np.uint64(choice)] & ~allowed:
        choice += 1
    return min(choice, stop)


@kernel
def _move(order: Ints, source: int, target: int) -> None:
    step = 1 if target > source else -1
    for place in range(source, target, step):
        order[place], order[place + step] = order[place + step], order[place]


@kernel
def _climb(choices: Choices, order: Ints) -> float:
    """Move each variable to its best place until none moves, and return the order's score."""
    starts, masks, scores, firsts = choices
    # Each variable's best choice among those before it, and if the one being moved is too.
    chosen, with_it = np.empty(len(order), np.int64), np.empty(len(order), np.int64)
    before, total = np.uint64(0), 0.0
    for variable in order:
        chosen[variable] = _first_allowed(masks, starts[variable], len(masks), before)
        total += scores[chosen[variable]]
        before |= _bit(variable)
    owns, last = np.empty(len(order), np.int64), len(order) - 1
    while True:
        for variable in range(len(order)):
            source = 0
            while order[source] != variable:
                source += 1
            _move(order, source, last)
            before, own = np.uint64(0), starts[variable + 1] - 1
            passed = best = 0.0  # What the variables passed so far lose by coming before it.
            target = -1
            for place in range(len(order)):
                owns[place], score = own, passed + scores[own]
                if target < 0 or score > best + (-_TOLERANCE if place == source else _TOLERANCE):
                    best, target = score, place
                if place == last:
                    break
                other = order[place]
                choice = with_it[other] = chosen[other]
                if place < source:
                    allowed = before | _bit(variable)
                    with_it[other] = _first_allowed(masks, firsts[other, variable], choice, allowed)
                else:
                    chosen[other] = _first_allowed(masks, choice, len(masks), before)
                passed += scores[chosen[other]] - scores[with_it[other]]
                before |= _bit(other)
                own = _first_allowed(masks, firsts[variable, other], own, before)
            _move(order, last, target)
            chosen[variable] = owns[target]
            for place in range(target + 1, len(order)):
                chosen[order[place]] = with_it[order[place]]
        previous, total = total, 0.0
        for choice in chosen:
            total += scores[choice]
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

"""A model of labels, from a closed list or an open set, in bounded memory."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np

from bitspike_core.arrays import Floats, Ints, State
from bitspike_core.labels_coding import (
    MEMORY,
    MOST_CELLS,
    code_labels,
    predict_labels,
    score_labels,
)

KEPT_LABELS = 8192
"""An open set is cut back to this many of its commonest labels, once in `_PRUNE_EVERY` rows."""
_PRUNE_EVERY = 4096
_LONGEST_KEY = 64


def spelling_bits(label: str) -> float:
    """A prefix code: the text's length n, with chance 1 / ((n + 1)(n + 2)), then its bytes."""
    length = len(label.encode())
    return 8 * length + math.log2((length + 1) * (length + 2))


def _key(label: str) -> str:
    """A long label is kept as its start and a digest, which no short label can equal."""
    if len(label) <= _LONGEST_KEY:
        return label
    return f"{label[:_LONGEST_KEY]}…{hashlib.blake2b(label.encode(), digest_size=8).hexdigest()}"


class LabelModel:
    """Labels are numbered as listed, or else as they first appear."""

    def __init__(self, listed: Sequence[str] | None, seed: int, drifts: bool) -> None:
        self._number(list(map(_key, listed or ())))
        self._counts = np.zeros(len(self._numbers), dtype=np.int64)
        self._memories = np.zeros(1, MEMORY)
        self._memory = memory = self._memories[0]
        memory["seed"], memory["drifts"], memory["is_closed"] = seed, drifts, listed is not None
        memory["weights"], memory["trust"] = 1 / len(memory["weights"]), 0.5
        self._recount()

    @property
    def labels(self) -> list[str]:
        return list(self._numbers)

    @property
    def counts(self) -> Ints:
        return self._counts[: len(self._numbers)]

    @property
    def rows(self) -> int:
        return int(self._memory["rows"])

    @property
    def forgotten(self) -> tuple[int, int]:
        """How many labels were dropped, and the rows that they held."""
        return int(self._memory["forgotten_labels"]), int(self._memory["forgotten_rows"])

    def observe(self, labels: list[str | None], first_row: int, trace: Floats) -> None:
        """Score, then learn, filling `trace`. None is missing; a closed list must hold the rest."""
        start = 0
        while start < len(labels):
            rows = self.rows
            stop = start + _PRUNE_EVERY - rows % _PRUNE_EVERY
            numbers, spellings = self._encode(labels[start:stop])
            whole = len(numbers) == len(labels)
            part = trace if whole else np.empty((len(trace), len(numbers)))
            code_labels(self._memories, self._counts, numbers, spellings, first_row + start, part)
            if not whole:
                trace[:, start:stop] = part
            is_due = len(self._numbers) > KEPT_LABELS and self.rows == rows + stop - start
            if is_due and not self._memory["is_closed"]:
                self._prune()
            start = stop

    def score(self, labels: list[str | None], trace: Floats) -> None:
        """Fill a lone field's trace with each label as the next one, and learn none of them."""
        new = len(self._numbers)
        numbers: dict[str | None, int] = {None: -1}
        spellings: dict[str | None, float] = {None: 0.0}
        for label in dict.fromkeys(labels):
            if label is not None:
                numbers[label] = self._numbers.get(_key(label), new)
                spellings[label] = spelling_bits(label)
        encoded = np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))
        costs = np.fromiter(map(spellings.__getitem__, labels), float, len(labels))
        score_labels(self._memories, np.append(self.counts, 0), encoded, costs, trace)

    def chances(self) -> Floats:
        """Of the next label being each of `labels`, and then of its being new."""
        chances = np.empty(len(self._numbers) + 1)
        predict_labels(self._memories, self._counts, chances)
        return chances

    def state(self) -> State:
        return {"labels": self.labels, "counts": self.counts, "memory": self._memories}

    def restore(self, state: State) -> None:
        self._number(state["labels"])
        self._counts = state["counts"].copy()
        self._memories[:] = state["memory"]

    def _number(self, keys: list[str]) -> None:
        self._numbers = {key: number for number, key in enumerate(keys)}

    def _encode(self, labels: list[str | None]) -> tuple[Ints, Floats]:
        """Each label's number, and the cost of spelling each new one."""
        known = self._numbers
        numbers = dict.fromkeys(labels, -1)
        spellings = []
        for label in numbers:
            if label is not None:
                key = _key(label)
                if key not in known:
                    known[key] = len(known)
                    spellings.append(spelling_bits(label))
                numbers[label] = known[key]
        if len(known) > len(self._counts):
            self._counts = np.append(self._counts, np.zeros(len(known), dtype=np.int64))
        encoded = np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))
        return encoded, np.array(spellings)

    def _prune(self) -> None:
        """Drop the rarest labels, the oldest first, but none that a cell or a window refers to."""
        memory, counts = self._memory, self.counts
        worth = counts.copy()
        worth[:MOST_CELLS] = worth[memory["recent"]] = memory["rows"]
        kept = np.sort(np.argsort(worth, kind="stable")[-KEPT_LABELS:])
        memory["forgotten_labels"] += len(counts) - len(kept)
        memory["forgotten_rows"] += counts.sum() - counts[kept].sum()
        memory["recent"] = np.searchsorted(kept, memory["recent"])
        keys = self.labels
        self._number([keys[number] for number in kept.tolist()])
        self._counts = counts[kept]
        self._recount()

    def _recount(self) -> None:
        memory, octaves = self._memory, np.frexp(self.counts)[1]
        size = len(memory["octave_labels"])
        memory["labels"] = len(self._numbers)
        memory["octave_labels"] = np.bincount(octaves, minlength=size)
        memory["octave_rows"] = np.bincount(octaves, self.counts, minlength=size)

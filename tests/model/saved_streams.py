"""Snapshots as a release wrote them, and what that release answered next.

`python -m tests.model.saved_streams` writes the present model version's folder. Once a version is
released its folder never changes: add a migration step instead.
"""

from itertools import product
from pathlib import Path

import numpy as np

from bitspike import Stream
from bitspike.model.snapshot import MODEL_VERSION

FORMATS = Path(__file__).with_name("formats")
PRESENT = FORMATS / f"model-{MODEL_VERSION}"

AGES = {"newborn": 5, "young": 150, "mature": 2500}
CASES = list(product(["adaptive", "universal"], ["one", "all"], AGES))
LATER_ROWS, LATER_SPIKE = 300, 250
_FIELDS = {
    "one": {"real": {}},
    "all": {name: {"type": name} for name in ("real", "integer", "counter", "category")}
    | {name: {"type": name, "sample_size": 32} for name in ("vector", "geo", "text")},
}


def rows(fields, age, start, stop):
    """A daily wave. One spike comes just before the snapshot, and another well after it."""
    numbers = np.arange(start, stop)
    # The legacy generator's output is the same in every release of numpy.
    noise = np.random.RandomState(0).normal(size=(stop, 4))[start:]
    spikes = np.isin(numbers, [max(AGES[age] - 3, 100), AGES[age] + LATER_SPIKE])
    columns = {
        "real": (50 + 5 * np.sin(numbers * np.pi / 24) + noise[:, 0] + 90 * spikes).round(1),
        "integer": (4 * noise[:, 0] + noise[:, 1]).round(),
        "counter": 30 * numbers + noise[:, 2].round(),
        "category": np.where(noise[:, 3] > 0.5, "a", "b"),
        "vector": noise[:, 1:3].round(2).tolist(),
        "geo": noise[:, 2:].round(2).tolist(),
        "text": [f"GET /{number % 4}" for number in numbers],
    }
    return {name: columns[name] for name in _FIELDS[fields]}, 1800.0 * numbers


def taught(model, fields, age):
    stream = Stream({"model": model, "fields": _FIELDS[fields]})
    stream.observe(*rows(fields, age, 0, AGES[age]))
    return stream


def later_results(stream, fields, age):
    scores = stream.observe(*rows(fields, age, AGES[age], AGES[age] + LATER_ROWS))
    numeric = [trace[1] for trace in scores.traces.values()][:3]
    return {
        "bits": scores.bits,
        "score": scores.score,
        "field_scores": np.array(numeric),
        "alerts": scores.alert_codes,
        "total_bits": np.array(scores.total_bits),
    }


def main():
    PRESENT.mkdir(parents=True, exist_ok=True)
    for model, fields, age in CASES:
        stream, path = taught(model, fields, age), PRESENT / f"{model}-{fields}-{age}.npz"
        snapshot = np.frombuffer(stream.snapshot(), np.uint8)
        np.savez_compressed(path, snapshot=snapshot, **later_results(stream, fields, age))


if __name__ == "__main__":
    main()

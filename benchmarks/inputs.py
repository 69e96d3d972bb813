"""Generated inputs for timing. Nothing was tuned on them."""

import numpy as np
import pandas as pd

SEED = 8128


def metric(rows):
    """A value each minute: a daily wave with drift, skewed noise and faults."""
    random, times = np.random.default_rng(SEED), 1.7e9 + 60.0 * np.arange(rows)
    values = 30 * np.sin(times * 2 * np.pi / 86_400) + 0.1 * random.normal(size=rows).cumsum()
    values += random.gamma(4, 2, rows) + 200 * (random.random(rows) < 1e-4)
    return pd.DataFrame({"value": values.round(3)}, pd.to_datetime(times, unit="s"))


def steps(rows):
    """Noise around ten levels."""
    random = np.random.default_rng(SEED)
    levels = random.normal(0, 4, 10)[np.arange(rows) * 10 // rows]
    return pd.DataFrame({"value": random.normal(levels).round(3)})


def labels(rows):
    ranks = np.random.default_rng(SEED).zipf(1.5, rows) % 1000
    return pd.DataFrame({"value": np.char.add("page-", ranks.astype(str))})


def table(fields):
    """Each field after the first follows one or two earlier ones."""

    def generate(rows):
        random = np.random.default_rng(SEED)
        columns = random.normal(size=(fields, rows))
        for field in range(1, fields):
            columns[field] += 0.5 * columns[random.integers(field, size=2)].sum(axis=0)
        return pd.DataFrame({f"f{n}": column.round(4) for n, column in enumerate(columns)})

    return generate

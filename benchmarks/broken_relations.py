"""Alerts on broken relations: on steady data, on breaks, and on real servers."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.shapes import TIGHT
from bitspike import Stream
from bitspike.model.relations import Relations

RUNS, ROWS, BREAK_AT, BREAK_ROWS = 40, 5000, 3000, 50
NEAR, ALERT_BITS, QUIET_ROWS = 10, 15, 60


def relation_alerts(columns):
    """The rows that opened an incident whose first cause is a relation."""
    events = Stream(retain=False).observe(columns).events
    opened = [event.incident for event in events if event.kind == "opened"]
    return np.array([one.opened_row for one in opened if one.causes[0].view == "relation"], int)


def relation_bursts(table):
    """Where the relation score alone starts to alert, though a field may have alerted first."""
    stream = Stream(retain=False)
    traces, relations = stream.observe(table).traces, Relations(stream.config)
    for field in stream.fields.values():
        relations.add_field(field)
    rows = np.flatnonzero(relations.observe(np.array(list(traces.values())))[0] >= ALERT_BITS)
    return rows[np.diff(rows, prepend=-np.inf) > QUIET_ROWS]


def catches_break(rng, draw):
    """From BREAK_AT, y comes from an unrelated run, so each field alone stays as it was."""
    (x, y), (_, other) = draw(rng, BREAK_AT + BREAK_ROWS), draw(rng, BREAK_ROWS)
    return (relation_alerts({"x": x, "y": [*y[:BREAK_AT], *other]}) >= BREAK_AT).any()


def generated():
    print(f"| Relation | False incidents per 10,000 rows | Breaks caught in {BREAK_ROWS} rows |")
    print("|---|---:|---:|")
    for name, draw in TIGHT.items():
        rng = np.random.default_rng(2026)
        runs = [dict(zip("xy", draw(rng, ROWS), strict=True)) for _ in range(RUNS)]
        false = sum(len(relation_alerts(run)) for run in runs) / (RUNS * ROWS) * 10_000
        caught = np.mean([catches_break(rng, draw) for _ in range(RUNS)])
        print(f"| {name} | {false:.2f} | {caught:.0%} |")


def servers(data):
    print(f"\n| Machine | Rows | Bursts | Within {NEAR} rows of a label | Such rows |")
    print("|---|---:|---:|---:|---:|")
    for path in sorted((data / "smd").glob("*.csv.gz")):
        name = path.name.removesuffix(".csv.gz")
        labels = np.loadtxt(path.with_name(f"{name}.labels.txt"))
        near = np.convolve(labels, np.ones(2 * NEAR + 1), "same") > 0
        rows = relation_bursts(pd.read_csv(path))
        print(f"| {name} | {len(near):,} | {len(rows)} | {near[rows].sum()} | {near.mean():.0%} |")


if __name__ == "__main__":
    generated()
    if len(sys.argv) > 1:
        servers(Path(sys.argv[1]))

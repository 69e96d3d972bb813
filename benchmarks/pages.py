"""How often a default server pages, and how well it names the cause.

    python -m benchmarks.pages DATA_FOLDER [--only petshop|host|faults|weeks].. [--recording FILE]..

Every history is sent by remote-write. Beside each figure stands that of paging on every series'
critical incident, or of ranking series by their z-scores. A recording has a line for each series,
as `bitspike backtest` reads.
"""

import argparse
import itertools
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.recordings import petshop, recording
from tests.protocols import wire
from tests.servers import serving
from tests.situations.fleet import CAUSES, Fault, Fleet, is_cause, renamed
from tests.situations.replay import send, situations

DAY = 86_400
HEALTHY_ROWS, FAULT_ROWS, PAGE_ROWS = 589, 5, 6
FAULT_START, FAULT_STOP, SCRAPES = 700, 760, 900
SEEDS = range(1000, 1005)
DAYS, DEPLOYS_A_DAY, REPLICAS = 7, 2, 70


@contextmanager
def fresh_server():
    with tempfile.TemporaryDirectory() as folder, serving(folder) as server:
        yield server.http


def pages(http, **filters):
    return situations(http, severity="critical", **filters)


def critical_incidents(http, **filters):
    """The times at which they opened."""
    found, query = [], {"severity": "critical", "limit": 1000, **filters}
    while True:
        page = http.get("/v1/incidents", params=query).raise_for_status().json()
        found += [each["opened_at"] for each in page["incidents"]]
        if page["next"] is None:
            return np.array(found)
        query["before"] = page["next"]


def suspects(http, since, until, **filters):
    query = {"from": since, "to": until, "limit": 1000, **filters}
    return http.get("/v1/suspects", params=query).raise_for_status().json()["suspects"]


def by_z_score(series, healthy_until, since, until):
    """As suspects. Counters count by their increase."""
    scored = []
    for metric, labels, times, values in series:
        if metric.endswith(("_total", "_sum", "_count")):
            times, values = times[1:], np.diff(values)
        before, during = values[times < healthy_until], values[(times >= since) & (times <= until)]
        if len(before) > 1 and len(during):
            spread = max(before.std(), 1e-9)
            scored.append((np.abs(during - before.mean()).max() / spread, metric, labels))
    scored.sort(key=lambda each: -each[0])
    return [{"stream": metric, "labels": labels} for _, metric, labels in scored]


def recalls(ranks):
    return f"{np.mean(np.equal(ranks, 0)):.0%} and {np.mean(np.less(ranks, 3)):.0%}"


def rank_of(found, wanted):
    return next((rank for rank, each in enumerate(found) if wanted(each)), np.inf)


def row(name, measure, ours, theirs):
    print(f"| {name} | {measure} | {ours} | {theirs} |", flush=True)


def false_pages(name, ours, theirs, seconds):
    counts = (f"{count:,} ({count * DAY / seconds:,.1f} a day)" for count in (ours, theirs))
    row(name, f"Pages in {seconds / 3600:,.1f} hours with no fault", *counts)


def measure_petshop(data):
    series, times, faults = petshop(data / "petshop")
    healthy, ranks = times[HEALTHY_ROWS], []
    with fresh_server() as http:
        send(http, series, 3600)
        opened = np.array([each["opened_at"] for each in pages(http)]), critical_incidents(http)
        for fault in faults:
            first = int(fault["first_row"])
            span, symptom = times[[first, first + FAULT_ROWS - 1]], fault["symptom"]
            ours = suspects(http, *span, match=f'{symptom}{{statistic="Average"}}')
            alike = (each for each in series if each.metric == symptom)
            averages = [each for each in alike if each.labels["statistic"] == "Average"]

            def is_its_cause(suspect, fault=fault):
                return suspect["labels"]["service"] == fault["cause"]

            both = ours, by_z_score(averages, healthy, *span)
            ranks.append([rank_of(found, is_its_cause) for found in both])
    false_pages("PetShop", *(int((each < healthy).sum()) for each in opened), healthy - times[0])
    firsts = np.array([int(fault["first_row"]) for fault in faults])
    starts, ends = times[firsts, None], times[firsts + PAGE_ROWS, None]
    once = (f"{np.mean(((each >= starts) & (each <= ends)).sum(1) == 1):.0%}" for each in opened)
    row("PetShop", f"Of {len(faults)} faults, page exactly once", *once)
    row("PetShop", "Cause first, and in the first three", *map(recalls, np.transpose(ranks)))


def measure_recording(name, path):
    series, types = recording(path)
    first, last = min(each.times[0] for each in series), max(each.times[-1] for each in series)
    with fresh_server() as http:
        wire.remote_write(http, [], types)
        send(http, series, 30)
        found, incidents = pages(http), critical_incidents(http)
    counts = len(found), len(incidents)
    row(name, f"Pages in {(last - first) / 60:.0f} minutes", *counts)
    for each in found:
        minute = (each["escalated_at"] - first) / 60
        row(name, f"At minute {minute:.1f}", each["summary"], (incidents < each["opened_at"]).sum())


def measure_fault(http, kind, seed, number):
    """Each run has jobs and a season of its own."""
    faults = [Fault(kind, FAULT_START, FAULT_STOP)]
    simulated = Fleet(SCRAPES, faults, [300], seed=seed, start=1.2e9 + 1e7 * number)
    start, stop, soon = map(simulated.time, (FAULT_START, FAULT_STOP, FAULT_START + 12))
    series, own = renamed(simulated.series, f"r{number}-"), f'*{{job="r{number}-*"}}'
    send(http, series, 600, until=soon)
    early = pages(http, match=own)
    send(http, series, 600, soon)
    found, incidents = pages(http, match=own), critical_incidents(http, match=own)
    is_right = len(early) == len(found) == 1 and (found[0]["resolved_at"] or 0) > stop
    scrapes = (early[0]["escalated_at"] - start) / simulated.step if early else np.inf
    ranked = early[0]["suspects"] if early else [], by_z_score(simulated.series, start, start, soon)
    ranks = [rank_of(each, lambda suspect: is_cause(suspect, kind)) for each in ranked]
    return is_right, scrapes, (incidents >= start).sum(), *ranks


def measure_faults():
    ranks, numbers = [], itertools.count()
    with fresh_server() as http:
        for kind in CAUSES:
            runs = [measure_fault(http, kind, seed, next(numbers)) for seed in SEEDS]
            is_right, scrapes, incidents, *own = zip(*runs, strict=True)
            ours = (
                f"1 in {sum(is_right)} of {len(runs)}, within {np.ceil(max(scrapes)):.0f} scrapes"
            )
            row("Simulated", f"Pages for a {kind}", ours, f"{min(incidents)} to {max(incidents)}")
            ranks += zip(*own, strict=True)
    row("Simulated", "Cause first, and in the first three", *map(recalls, np.transpose(ranks)))


def measure_weeks():
    scrapes = DAYS * DAY // 15
    deploys = np.sort(np.random.default_rng(0).choice(scrapes // 400, DAYS * DEPLOYS_A_DAY, False))
    simulated = Fleet(scrapes, deploys=400 * deploys + 200, seed=SEEDS[0], replicas=REPLICAS)
    with fresh_server() as http:
        send(http, simulated.series, 1800)
        found, incidents = pages(http), critical_incidents(http)
    name = f"Simulated, {simulated.live_series():,.0f} series"
    false_pages(name, len(found), len(incidents), DAYS * DAY)
    for each in found:
        row(name, "A false page", each["summary"], "")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", action="append", default=[])
    parser.add_argument("--recording", action="append", default=[], type=Path)
    arguments = parser.parse_args()
    parts = {
        "petshop": lambda: measure_petshop(arguments.data),
        "host": lambda: measure_recording("Busy host", *(arguments.data / "host").glob("*.gz")),
        "faults": measure_faults,
        "weeks": measure_weeks,
    }
    print("| Data | Measure | Situations | Each series alone, or z-scores |\n|---|---|---:|---:|")
    for name in arguments.only or ([] if arguments.recording else parts):
        parts[name]()
    for path in arguments.recording:
        measure_recording(path.name, path)


if __name__ == "__main__":
    main()

"""Incidents and blame on 38 server metrics: python -m benchmarks.machines DATA_FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.peers import forest_scores, opening_rows
from bitspike import Stream


def read_machine(path):
    """The metrics, and each labelled anomaly's first row, last row and blamed metrics."""
    stem = str(path).removesuffix(".csv.gz")
    labels = np.loadtxt(f"{stem}.labels.txt")
    edges = np.flatnonzero(np.diff(labels, prepend=0, append=0)).reshape(-1, 2)
    blamed = []
    for line in Path(f"{stem}.blame.txt").read_text().split():
        span, metrics = line.split(":")
        blamed.append((*map(int, span.split("-")), {int(one) - 1 for one in metrics.split(",")}))
    anomalies = [
        (
            start,
            stop - 1,
            {m for a, b, metrics in blamed if a <= stop and b >= start for m in metrics},
        )
        for start, stop in edges.tolist()
    ]
    return np.loadtxt(path, delimiter=",", skiprows=1), anomalies


def judge(anomalies, flagged, opened, top_metric):
    """An anomaly is caught by a flagged row in it. An incident is false if none of its rows is."""
    labelled = np.zeros(len(flagged), bool)
    caught = blamed_well = 0
    for first, last, metrics in anomalies:
        labelled[first : last + 1] = True
        rows = first + np.flatnonzero(flagged[first : last + 1])
        caught += len(rows) > 0
        blamed_well += len(rows) > 0 and top_metric[rows[0]] in metrics
    false = sum(not part.any() for part in np.split(flagged & labelled, opened)[1:])
    return np.array([len(anomalies), caught, false, blamed_well])


def own(rows, anomalies, sensitivity):
    scores = Stream({"sensitivity": sensitivity}).observe(
        pd.DataFrame(rows).rename(columns="{:02}".format)
    )
    top_metric = np.argmax([trace[1] for trace in scores.traces.values()], axis=0)
    for event in scores.events:
        if event.kind == "opened":
            top_metric[event.incident.opened_row] = int(event.incident.field)
    opened = [incident.opened_row for incident in scores.incidents]
    return judge(anomalies, scores.severity_codes > 0, opened, top_metric)


def main(data):
    machines = [read_machine(path) for path in sorted(Path(data, "smd").glob("*.csv.gz"))]
    results = {
        f"bitspike, `{level}`": sum(own(*machine, level) for machine in machines)
        for level in ("normal", "low")
    }
    blames = [np.empty(len(rows), int) for rows, _ in machines]
    forests = [
        forest_scores(rows, blame) for (rows, _), blame in zip(machines, blames, strict=True)
    ]
    options = [
        sum(
            judge(anomalies, line >= threshold, opening_rows(line >= threshold), blame)
            for (_, anomalies), line, blame in zip(machines, forests, blames, strict=True)
        )
        for threshold in np.quantile(np.concatenate(forests), 1 - np.geomspace(1e-3, 0.3, 60))
    ]
    for name, (_, _, false, _) in list(results.items()):
        affordable = [option for option in options if option[2] <= false]
        best = max(affordable, key=lambda option: (option[1], -option[2]))
        results[f"Random Cut Forest, best with no more false than {name.split()[1]}"] = best
    print("| Detector | Caught | False incidents | Top blame is labelled |\n|---|---|---|---|")
    for name, (total, caught, false, blamed_well) in results.items():
        print(f"| {name} | {caught} of {total} | {false} | {blamed_well} of {caught} |")


if __name__ == "__main__":
    main(sys.argv[1])

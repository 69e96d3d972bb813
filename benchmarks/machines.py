"""Alerts and blame on servers with many metrics: python -m benchmarks.machines DATA_FOLDER"""

import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy import cell
from benchmarks.corpora import servers
from benchmarks.nab_score import tally
from benchmarks.peers import forest_scores, opening_rows
from bitspike import Stream
from bitspike_core.alerts import crowd

MARGINS = (1.1, 1.2, 1.3, 1.4)
"""That each fold of the cross-validation chooses among."""


def observed(server, margin=crowd.MARGIN, timed=True):
    columns = {f"{index + 1:02}": column for index, column in enumerate(server.values.T)}
    with patch.object(crowd, "MARGIN", margin):
        return Stream().observe(columns, server.times if timed else None)


def own(corpus, **settings):
    return np.array(
        [tally(one, observed(one, **settings).alert_codes.nonzero()[0]) for one in corpus]
    )


def held_out(corpus):
    """Each server is scored with the margin that does best on the others."""
    options = np.array([own(corpus, margin=margin) for margin in MARGINS])
    others = options[:, :, 0].sum(1, keepdims=True) - options[:, :, 0]
    return options[others.argmax(0), np.arange(len(corpus))]


def forest(corpus, kinds):
    """At the threshold that does best on each kind of server's own labels."""
    tallies = np.empty((len(corpus), 4))
    for kind in kinds:
        lines = [(corpus[at], forest_scores(corpus[at].values)) for at in np.flatnonzero(kind)]
        pooled = np.concatenate([line for _, line in lines])
        options = [
            np.array([tally(one, opening_rows(line >= threshold)) for one, line in lines])
            for threshold in np.quantile(pooled, 1 - np.geomspace(1e-4, 0.1, 40))
        ]
        tallies[kind] = max(options, key=lambda option: option[:, 0].sum())
    return tallies


def blame(data, server):
    """For each labelled anomaly with an alert, whether the first blames a labelled metric."""
    alerts = [event.incident for event in observed(server).events if event.kind != "resolved"]
    for line in Path(data, "smd", f"{server.name}.blame.txt").read_text().split():
        span, metrics = line.split(":")
        first, last = map(int, span.split("-"))
        inside = [one for one in alerts if first - 2 <= one.row <= last]
        yield from (str(int(one.field)) in metrics.split(",") for one in inside[:1])


def main(data):
    corpus = servers(data)
    kinds = [np.array([one.domain == domain for one in corpus]) for domain in ("asd", "smd")]
    print("| Detector | ASD | SMD |\n|---|---|---|")
    for name, measure in {
        "bitspike, defaults": lambda: own(corpus),
        "bitspike, each server held out": lambda: held_out(corpus),
        "bitspike, with no timestamps": lambda: own(corpus, timed=False),
        "Random Cut Forest": lambda: forest(corpus, kinds),
    }.items():
        tallies = measure()
        print(f"| {name} | {' | '.join(cell(tallies[kind]) for kind in kinds)} |", flush=True)
    right = [each for one in corpus if one.domain == "smd" for each in blame(data, one)]
    print(f"\nThe blamed metric is a labelled one in {sum(right)} of {len(right)} SMD anomalies")


if __name__ == "__main__":
    main(sys.argv[1])

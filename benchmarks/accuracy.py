"""Alerts on labelled series, beside the peers: python -m benchmarks.accuracy DATA_FOLDER"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.corpora import cloud, nab
from benchmarks.nab_score import standard_score, tally
from benchmarks.peers import forest_scores, half_space_scores, opening_rows
from bitspike import Stream
from bitspike_core.alerts.state import FITTED

CANDIDATES = 60
"""Settings that each fold of the cross-validation chooses among."""


def alert_rows(series, config=None, constants=None):
    stream = Stream({"fields": {"value": {}}} | (config or {}))
    if constants is not None:
        stream.field().series.detector["tuning"] = tuple(constants)
    return np.flatnonzero(stream.observe(series.values, series.times).alert_codes)


def published_artime(data, corpus):
    """A check of the scorer: NAB's scoreboard gives ARTime 74.85."""
    root = Path(data) / "nab"
    thresholds = json.loads((root / "config/thresholds.json").read_text())
    results = pd.read_csv(root / "results/ARTime_anomaly_scores.csv.gz")
    alerts = results[results["anomaly_score"] >= thresholds["ARTime"]["standard"]["threshold"]]
    tallies = [tally(one, alerts["row"][alerts["file"] == one.name].to_numpy()) for one in corpus]
    assert round(standard_score(tallies), 2) == 74.85
    return tallies


def merit(tallies, is_nab):
    """Windows of either corpus count alike."""
    return tallies[..., is_nab, 0].sum(-1) / 116 + tallies[..., ~is_nab, 0].sum(-1) / 99


def peer_tallies(score_rows, corpus, is_nab):
    """At the one threshold that does best on these very labels, with bitspike's cool-down."""
    scores = [score_rows(pd.Series(one.values).ffill().bfill().to_numpy()) for one in corpus]
    thresholds = np.quantile(np.concatenate(scores), 1 - np.geomspace(1e-4, 0.05, 30))
    options = np.array(
        [
            [
                tally(one, opening_rows(line >= threshold, one.times))
                for one, line in zip(corpus, scores, strict=True)
            ]
            for threshold in thresholds
        ]
    )
    return options[merit(options, is_nab).argmax()]


def held_out_tallies(corpus, is_nab):
    """Each domain is scored with constants chosen on all the others.

    The candidates scatter every fitted constant by a factor of about 1.2, and a fold takes the
    mean of its best tenth. They centre on the shipped values, and the rules themselves were
    designed on all the domains, so this still flatters a little.
    """
    scatter = np.random.default_rng(0).normal(0, 0.2, (CANDIDATES, len(FITTED)))
    candidates = np.array(list(FITTED.values())) * np.exp(scatter)
    options = np.array(
        [
            [tally(one, alert_rows(one, None, constants)) for one in corpus]
            for constants in candidates
        ]
    )
    domains = np.array([one.domain for one in corpus])
    tallies = []
    for one in corpus:
        others = domains != one.domain
        best = np.argsort(-merit(options[:, others], is_nab[others]))[: CANDIDATES // 10]
        tallies.append(tally(one, alert_rows(one, None, np.exp(np.log(candidates[best]).mean(0)))))
    return np.array(tallies)


def cell(tallies):
    if not len(tallies):
        return ""
    _, windows, caught, false = np.sum(tallies, axis=0)
    return f"{standard_score(tallies):.1f} ({caught:.0f} of {windows:.0f}, {false:.0f} false)"


def main(data):
    numenta = nab(data)
    corpus = numenta + cloud(data)
    is_nab = np.arange(len(corpus)) < len(numenta)

    def own(config=None):
        return np.array([tally(one, alert_rows(one, config)) for one in corpus])

    results = {
        "bitspike, defaults": own(),
        "bitspike, each domain held out": held_out_tallies(corpus, is_nab),
        "bitspike, `low` sensitivity": own({"sensitivity": "low"}),
        "bitspike, `high` sensitivity": own({"sensitivity": "high"}),
        "bitspike, `universal` model": own({"model": "universal"}),
        "Random Cut Forest": peer_tallies(forest_scores, corpus, is_nab),
        "HalfSpaceTrees": peer_tallies(half_space_scores, corpus, is_nab),
    }
    print("| Detector | NAB | Cloud |\n|---|---|---|")
    for name, tallies in results.items():
        print(f"| {name} | {cell(tallies[is_nab])} | {cell(tallies[~is_nab])} |")
    print(f"| ARTime, as published | {cell(published_artime(data, numenta))} | |")

    print("\n| Domain | Defaults | Held out | Random Cut Forest |\n|---|---|---|---|")
    domains = np.array([one.domain for one in corpus])
    shown = ("bitspike, defaults", "bitspike, each domain held out", "Random Cut Forest")
    for domain in dict.fromkeys(one.domain for one in corpus if one.windows):
        cells = [f"{standard_score(results[name][domains == domain]):.0f}" for name in shown]
        print(f"| {domain} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1])

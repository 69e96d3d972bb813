"""The labelled series that alerts are scored on."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


class Series(NamedTuple):
    name: str
    domain: str
    times: np.ndarray
    values: np.ndarray
    windows: list
    """First and last row of each labelled anomaly window."""


def _seconds(texts):
    stamps = pd.to_datetime(pd.Series(texts), utc=True, format="ISO8601")
    return (stamps - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(copy=True)


def nab(data):
    """The Numenta Anomaly Benchmark."""
    root = Path(data) / "nab"
    labels = json.loads((root / "labels/combined_windows.json").read_text())
    corpus = []
    for name, spans in sorted(labels.items()):
        table = pd.read_csv(root / "data" / name)
        times = _seconds(table["timestamp"])
        windows = [
            (int(np.flatnonzero(times == start)[0]), int(np.flatnonzero(times == end)[-1]))
            for start, end in map(_seconds, spans)
        ]
        values = table["value"].to_numpy(float, copy=True)
        corpus.append(Series(name, name.split("/")[0], times, values, windows))
    return corpus


def _windows(labels):
    """A labelled row i covers rows i - 2 to i + 10."""
    windows = []
    for row in np.flatnonzero(labels == 1).tolist():
        first, last = max(row - 2, 0), min(row + 10, len(labels) - 1)
        if windows and first <= windows[-1][1] + 1:
            first = windows.pop()[0]
        windows.append((first, last))
    return windows


def servers(data):
    """The Application Server and Server Machine Datasets, with times at their stated intervals."""
    corpus = []
    for domain, interval in (("asd", 300.0), ("smd", 60.0)):
        for path in sorted(Path(data, domain).glob("*.csv.gz")):
            table, name = pd.read_csv(path), path.name.removesuffix(".csv.gz")
            listed = path.with_name(f"{name}.labels.txt")
            labels = np.loadtxt(listed) if listed.exists() else table.pop("label")
            times = interval * np.arange(len(table))
            corpus.append(Series(name, domain, times, table.to_numpy(float), _windows(labels)))
    return corpus


def cloud(data):
    """Microsoft's Cloud Monitoring Dataset."""
    corpus = []
    for path in sorted((Path(data) / "cloud/data").glob("*/*.csv")):
        table = pd.read_csv(path)
        windows = _windows(table["Label"])
        values = table["Value"].to_numpy(float, copy=True)
        domain = path.parent.name
        corpus.append(
            Series(f"{domain}/{path.name}", domain, _seconds(table["TimeStamp"]), values, windows)
        )
    return corpus

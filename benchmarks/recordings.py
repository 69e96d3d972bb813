"""Recorded fleets, as (metric, labels, times, values) for each series."""

import csv
import gzip
import json
import re

import numpy as np
import pandas as pd

from tests.protocols.wire import TYPE_CODES
from tests.situations.fleet import Series


def petshop(folder):
    """Also the rows' times, and the faults."""
    table = pd.read_csv(folder / "metrics.csv.gz", index_col=0)
    times = table.index.to_numpy(float)
    series = []
    for name, column in table.items():
        labels, is_there = dict(re.findall(r'(\w+)="([^"]*)"', name)), column.notna().to_numpy()
        if is_there.any():
            values = column.to_numpy()[is_there]
            series.append(Series(name.partition("{")[0], labels, times[is_there], values))
    with (folder / "faults.csv").open() as file:
        return series, times, list(csv.DictReader(file))


def recording(path):
    """A line for each series. Also each family's type."""
    series, types = [], {}
    with gzip.open(path) as file:
        for line in map(json.loads, file):
            metric = line["labels"].pop("__name__")
            times, values = np.array(line["timestamps"]), np.array(line["values"], float)
            series.append(Series(metric, line["labels"], times, values))
            is_part = line["type"] in ("histogram", "summary")
            family = re.sub(r"_(bucket|sum|count)$", "", metric) if is_part else metric
            if line["type"] in TYPE_CODES:
                types[family] = line["type"]
    return series, types

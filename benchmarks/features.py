"""Every feature's time through the library, the command line and HTTP, beside its peers.

    python -m benchmarks.features [--only WORD]..

Each cell is the best of a few runs. The command line's includes starting Python and reading a CSV
file. HTTP's is one Python client, or one connection, to a server on SQLite. A question about a
stream is timed once its rows are in. A peer marked * is timed on fewer rows, and scaled up.
"""

import argparse
import json
import logging
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import ruptures
from hyppo.independence import Dcorr, Hsic
from pgmpy.ci_tests import Pearsonr
from scipy.stats import entropy
from sklearn.feature_selection import mutual_info_regression
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity
from statsmodels.tsa.holtwinters import ExponentialSmoothing

import bitspike
from benchmarks import cli, fleet, senders
from benchmarks.inputs import labels, metric, steps, table
from benchmarks.networks import hill_climb
from benchmarks.peers import forest_scores, half_space_work
from tests.programs import wait_until
from tests.servers import serving
from tests.situations import replay
from tests.situations.fleet import SLOW_INSTANCE, Fault, Fleet

ENOUGH_SECONDS, MOST_RUNS = 0.3, 5
QUERIES = np.random.default_rng(0).normal(size=(1000, 2))


class Bench:
    """The servers, started when first needed."""

    def __init__(self, stack):
        self.stack, self.folder = stack, Path(stack.enter_context(tempfile.TemporaryDirectory()))

    @cached_property
    def server(self):
        return self.stack.enter_context(serving(self.folder))

    @cached_property
    def client(self):
        return self.stack.enter_context(bitspike.Client(self.server.url))

    @cached_property
    def prometheus(self):
        return fleet.start_prometheus(self.stack, self.folder)


class Case:
    """One feature's input at one size, in the form that each interface takes."""

    def __init__(self, bench, feature, rows):
        self.bench, self.rows, self.data = bench, rows, feature.generate(rows)
        self.config, self.name = feature.config, uuid.uuid4().hex
        self.stack = ExitStack()
        """Closed after each run."""

    @cached_property
    def columns(self):
        return {name: column.to_numpy() for name, column in self.data.items()}

    @cached_property
    def times(self):
        is_timed = isinstance(self.data.index, pd.DatetimeIndex)
        return self.data.index.as_unit("s").asi8.astype(float) if is_timed else None

    def batches(self, size):
        if size == 1:
            return [(row, None) for row in self.data.to_dict("records")]
        parts = (slice(start, start + size) for start in range(0, self.rows, size))
        return [
            (
                {name: column[part] for name, column in self.columns.items()},
                None if self.times is None else self.times[part],
            )
            for part in parts
        ]

    def file(self, form="csv"):
        if not (path := self.bench.folder / f"{self.name}.{form}").exists():
            frame = self.data if self.times is None else self.data.reset_index(names="timestamp")
            if form == "ndjson":
                frame.to_json(path, orient="records", lines=True, date_format="iso")
            else:
                frame.to_csv(path, index=False)
        return path

    @cached_property
    def stream(self):
        stream = bitspike.Stream(self.config | {"history": self.rows})
        stream.observe(self.columns, self.times)
        return stream

    @cached_property
    def stored(self):
        self.bench.client.configure(self.name, self.config | {"history": self.rows})
        self.bench.client.observe(self.name, self.columns, self.times)
        return self.name


# Each of these takes a case, prepares, and returns the work to be timed.


def on_data(function, *arguments):
    return lambda case: partial(function, case.data, *arguments)


def on_columns(function):
    return lambda case: partial(function, *case.columns.values())


def command(name, *options, form="csv"):
    return lambda case: partial(cli.run, name, case.file(form), *options)


def asking(method, *arguments):
    return lambda case: partial(getattr(case.stream, method), *arguments)


def requesting(method, *arguments):
    return lambda case: partial(getattr(case.bench.client, method), case.stored, *arguments)


def posting(path, form="csv"):
    def prepare(case):
        http, body = case.bench.server.http, case.file(form).read_bytes()
        return lambda: http.post(path.format(uuid.uuid4()), content=body).raise_for_status()

    return prepare


def observing(size, is_remote=False):
    def prepare(case):
        batches, observe = case.batches(size), bitspike.Stream(case.config).observe
        if is_remote:
            case.bench.client.configure(name := uuid.uuid4().hex, case.config)
            observe = partial(case.bench.client.observe, name)
        return lambda: sum(len(observe(*batch)) for batch in batches)

    return prepare


def sending(to_prometheus=False):
    def prepare(case):
        """The series exist already, and each request has one sample for each of them."""
        sender, bench = case.data, case.bench
        ports = [bench.prometheus if to_prometheus else bench.server.port]
        if not sender.scrapes:
            fleet.send(ports, [(sender, sender.body(16)) for _ in range(2)])
        requests = [(sender, sender.body()) for _ in range(case.rows // senders.SERIES)]
        return partial(fleet.send, ports, requests)

    return prepare


def faulty_fleet(samples):
    """About 480 series, and a slow instance near the end."""
    scrapes = samples // 480
    return Fleet(scrapes, [Fault(SLOW_INSTANCE, scrapes - 60, scrapes - 20)], seed=8128)


def paging(case):
    """On a new server, until it has paged."""
    server = case.stack.enter_context(serving(case.bench.folder / uuid.uuid4().hex))

    def work():
        replay.send(server.http, case.data.series, 300)
        wait_until(lambda: replay.situations(server.http), what="a situation")
        return server.http

    return work


def suspecting(case):
    http = paging(case)()
    query = {"from": case.data.time(case.data.faults[0].start), "to": case.data.times[-1]}
    return lambda: http.get("/v1/suspects", params=query).raise_for_status()


def backtesting(case):
    with (path := case.bench.folder / "series.ndjson").open("w") as file:
        for name, tags, times, values in case.data.series:
            line = {"timestamps": times.tolist(), "values": values.tolist()}
            print(json.dumps({"labels": {"__name__": name, **tags}, **line}), file=file)
    return partial(cli.run, "backtest", path)


def points(rows):
    return pd.DataFrame({"value": table(2)(rows).to_numpy().tolist()})


def density_of(estimate):
    return lambda case: partial(estimate, np.array(case.data.value.tolist()))


def density_command(case):
    pd.DataFrame(case.data.value.tolist(), columns=["x", "y"]).to_csv(case.file(), index=False)
    options = ["--field", "x", "--field", "y", "--x", "[0, 0]", "--y", "[1, 1]"]
    return partial(cli.run, "relative-density", case.file(), *options)


class Peer(NamedTuple):
    name: str
    prepare: Callable
    most_rows: int = 10**9


class Feature(NamedTuple):
    name: str
    generate: Callable
    sizes: tuple[int, int]
    library: Callable | None = None
    cli: Callable | None = None
    http: Callable | None = None
    peers: tuple[Peer, ...] = ()
    config: dict = {}  # noqa: RUF012


FOREST = Peer("krcf", on_data(forest_scores), 20_000)
TREES = Peer("river", lambda case: half_space_work(case.columns["value"]), 20_000)


def scoring(name, generate, sizes, batch, peers=(), models=("adaptive", "universal")):
    for model in models:
        is_whole = batch >= sizes[1] or batch == 100_000
        score = command("score", "--quiet", "--model", model) if is_whole else None
        ways = observing(batch), score, observing(batch, is_remote=True)
        yield Feature(f"Score {name}, {model}", generate, sizes, *ways, peers, {"model": model})


def reading(form, read):
    ways = (
        None,
        command("score", "--quiet", form=form),
        posting("/v1/streams/{}/observations", form),
    )
    peer = Peer("pandas, only reading", lambda case: partial(read, case.file(form)))
    return Feature(f"Read and score {form}", metric, (1000, 300_000), *ways, (peer,))


def ingesting(name, sender, *peers):
    def generate(_rows):
        return sender(next(_SENDERS))

    return Feature(f"Ingest {name}", generate, (2000, 100_000), http=sending(), peers=peers)


_SENDERS = iter(range(256))
FEATURES = [
    *scoring("a number", metric, (1000, 1_000_000), 100_000, (FOREST, TREES)),
    *scoring("a number in batches of 1,000", metric, (1000, 500_000), 1000, (FOREST,)),
    *scoring("a number row by row", metric, (10, 1000), 1, (FOREST,), ["adaptive"]),
    *scoring("labels", labels, (1000, 500_000), 100_000),
    *scoring("38 fields", table(38), (500, 20_000), 20_000, (FOREST._replace(most_rows=1000),)),
    reading("csv", partial(pd.read_csv, parse_dates=["timestamp"])),
    reading("csv.gz", partial(pd.read_csv, parse_dates=["timestamp"])),
    reading("ndjson", partial(pd.read_json, lines=True)),
    Feature(
        "Relate a pair",
        table(2),
        (500, 3000),
        *(on_data(bitspike.relate), command("relate"), posting("/v1/relate")),
        tuple(Peer(f"hyppo's {each.__name__}", on_columns(each().test)) for each in (Hsic, Dcorr)),
    ),
    Feature(
        "Relate 12 fields",
        table(12),
        (500, 20_000),
        *(on_data(bitspike.relate), command("relate"), posting("/v1/relate")),
    ),
    Feature(
        "Network of 38 fields",
        table(38),
        (300, 5000),
        on_data(bitspike.learn_network),
        http=requesting("network"),
    ),
    Feature(
        "Network of 10 fields",
        table(10),
        (300, 5000),
        *(on_data(bitspike.learn_network), None, requesting("network")),
        (Peer("pgmpy", on_data(hill_climb, "bic-g")),),
    ),
    Feature(
        "Conditional test",
        table(3),
        (500, 20_000),
        on_data(bitspike.conditional_independence, "f1", "f2", ["f0"]),
        command("relate", "--field", "f1", "--field", "f2", "--given", "f0"),
        requesting("independence_given", "f1", "f2", ["f0"]),
        (Peer("pgmpy, linear only", on_data(lambda data: Pearsonr(data)("f1", "f2", ["f0"]))),),
    ),
    Feature(
        "Mutual information",
        table(2),
        (500, 100_000),
        on_columns(lambda x, y: bitspike.mutual_information(x, y)),
        peers=(
            Peer("scikit-learn", on_columns(lambda x, y: mutual_info_regression(x[:, None], y))),
        ),
    ),
    Feature(
        "Entropy of labels",
        labels,
        (100, 100_000),
        *(asking("entropy"), command("describe"), requesting("entropy")),
        (Peer("scipy, plug-in only", on_data(lambda data: entropy(data.value.value_counts()))),),
    ),
    Feature(
        "Describe numbers",
        steps,
        (500, 100_000),
        *(on_columns(bitspike.describe_values), command("describe"), requesting("describe")),
        (Peer("scikit-learn, one mixture", on_data(GaussianMixture(3, random_state=0).fit)),),
    ),
    Feature(
        "Relative density at 1,000 points",
        points,
        (100, 1000),
        density_of(lambda sample: bitspike.RelativeDensity(sample).ratio(QUERIES, QUERIES[:1])),
        density_command,
        requesting("relative_density", QUERIES, QUERIES[0]),
        (
            Peer(
                "scikit-learn", density_of(lambda x: KernelDensity().fit(x).score_samples(QUERIES))
            ),
        ),
        {"fields": {"value": {"type": "vector"}}},
    ),
    Feature(
        "Forecast 60 steps",
        metric,
        (500, 20_000),
        *(asking("forecast", 60), command("forecast", "--steps", "60"), requesting("forecast", 60)),
        (
            Peer(
                "statsmodels",
                on_columns(lambda x: ExponentialSmoothing(x, "add").fit().forecast(60)),
            ),
        ),
    ),
    Feature(
        "Change points",
        steps,
        (500, 30_000),
        *(on_columns(bitspike.change_points), command("changes"), requesting("changes")),
        (Peer("ruptures", on_columns(lambda x: ruptures.KernelCPD().fit_predict(x, pen=20))),),
    ),
    ingesting("remote-write", senders.Sender, Peer("Prometheus", sending(to_prometheus=True))),
    ingesting("OTLP protobuf", senders.OtlpSender),
    ingesting("OTLP JSON", senders.OtlpJsonSender),
    ingesting("Influx", senders.InfluxSender),
    Feature("Situations, from samples", faulty_fleet, (200_000, 1_000_000), http=paging),
    Feature("Suspects", faulty_fleet, (200_000, 1_000_000), http=suspecting),
    Feature("Backtest", faulty_fleet, (200_000, 1_000_000), cli=backtesting),
]


def seconds(prepare, case, least_runs=1):
    spans, started = [], time.perf_counter()
    while len(spans) < least_runs or (
        len(spans) < MOST_RUNS and time.perf_counter() - started < ENOUGH_SECONDS
    ):
        with case.stack:
            work = prepare(case)
            start = time.perf_counter()
            work()
            spans.append(time.perf_counter() - start)
    return min(spans)


def shown(span):
    return "" if span is None else f"{span * 1e3:,.{2 if span < 0.001 else int(span < 0.1)}f}"


def row(bench, feature, rows):
    case = Case(bench, feature, rows)
    # The first call in this process loads code.
    runs = 2 if rows == feature.sizes[0] else 1
    library = feature.library and seconds(feature.library, case, runs)
    own = [library, *(way and seconds(way, case) for way in (feature.cli, feature.http))]
    fastest, peers = min(span for span in own if span is not None), []
    for name, prepare, most_rows in feature.peers:
        theirs = case if rows <= most_rows else Case(bench, feature, most_rows)
        span = seconds(prepare, theirs, runs) * rows / theirs.rows
        peers.append(f"{name}{'*' * (theirs is not case)}: {shown(span)} ({span / fastest:,.2f}x)")
    return [feature.name, f"{rows:,}", *map(shown, own), f"{rows / fastest:,.0f}", "; ".join(peers)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data_folder", nargs="?", help="not needed")
    parser.add_argument("--only", action="append", metavar="WORD", help="features that hold this")
    options = parser.parse_args()
    words = [word.lower() for word in options.only or [""]]
    chosen = [each for each in FEATURES if any(word in each.name.lower() for word in words)]
    if not chosen:
        parser.error(f"the features are: {'; '.join(each.name for each in FEATURES)}")
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    print(
        "| Feature | Rows | Library, ms | Command line, ms | HTTP, ms | Rows a second, at best "
        "| Peer, ms (times bitspike's best) |\n|---|---:|---:|---:|---:|---:|---|"
    )
    with ExitStack() as stack:
        bench = Bench(stack)
        for feature in chosen:
            for rows in feature.sizes:
                print(f"| {' | '.join(row(bench, feature, rows))} |", flush=True)


if __name__ == "__main__":
    main()

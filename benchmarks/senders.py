"""Requests as a fleet's senders make them: 2,000 series each, half counters and half gauges."""

import gzip

import numpy as np
import orjson

from tests.protocols import wire

SERIES = 2000
START, INTERVAL = 1_700_000_000, 5
BOUNDS = ["0.005", "0.01", "0.025", "0.05", "0.1", "0.25", "0.5", "1", "2.5", "5", "10", "+Inf"]

_SAMPLE = np.dtype([("head", "S3"), ("value", "<f8"), ("tag", "u1"), ("time", "u1", 6)])
_PROTOBUF = {"Content-Type": "application/x-protobuf"}
_JSON = {"Content-Type": "application/json"}


class Sender:
    """Like one of Prometheus's shards, it has series of its own."""

    path, headers = "/api/v1/write", wire.REMOTE_WRITE_HEADERS

    def __init__(self, number):
        self.random, self.scrapes = np.random.default_rng(number), 0
        self.series = [
            (metric, {"job": "shop", "instance": f"10.{number}.{n // 20}.1:9100", **labels})
            for n, (metric, labels) in enumerate(self.names())
        ]
        self.totals = np.zeros((len(self.series), 1))

    def names(self):
        metrics = ("http_requests_total", "queue_depth")
        return [(metrics[n % 2], {"path": f"/v1/{n}"}) for n in range(SERIES)]

    def values(self, scrapes):
        noise = self.random.normal(100, 5, (SERIES, scrapes)).round(1)
        self.totals = self.totals[:, -1:] + (10 * noise).cumsum(axis=1).round()
        return np.where(np.arange(SERIES)[:, None] % 2, noise, self.totals)

    def body(self, scrapes=1):
        times = START + INTERVAL * (self.scrapes + np.arange(scrapes))
        self.scrapes += scrapes
        return self.encode(times, self.values(scrapes))

    def encode(self, times, values):
        samples = np.empty(values.shape, _SAMPLE)
        samples["head"], samples["tag"], samples["value"] = b"\x12\x10\x09", 0x10, values
        samples["time"] = [list(wire.varint(1000 * int(time))) for time in times]
        return wire.snappy(self.fill(samples, self.frame))

    @staticmethod
    def frame(metric, labels, room):
        return wire.nested(1, wire.encode_labels(metric, labels) + room)

    def fill(self, samples, frame):
        """Each series' frame ends with its samples. Frames are made once for each size."""
        size = samples[0].nbytes
        if getattr(self, "_size", None) != size:
            frames = [frame(*each, bytes(size)) for each in self.series]
            self._size, self._template = size, np.frombuffer(b"".join(frames), np.uint8)
            self._starts = np.cumsum(list(map(len, frames))) - size
        body = self._template.copy()
        body[self._starts[:, None] + np.arange(size)] = samples.view(np.uint8).reshape(-1, size)
        return body.tobytes()


class HistogramSender(Sender):
    """All of its series are parts of classic histograms, 14 to each."""

    def __init__(self, number):
        super().__init__(number)
        for _, labels in self.series:
            labels["instance"] = f"10.{number}.0.1:9100"

    def names(self):
        parts = [*(("bucket", {"le": bound}) for bound in BOUNDS), ("sum", {}), ("count", {})]
        return [
            (f"wait_seconds_{part}", {"path": f"/v1/{n}", **labels})
            for n in range(SERIES // len(parts))
            for part, labels in parts
        ]

    def values(self, scrapes):
        rates = np.array([5, 20, 80, 200, 300, 200, 80, 20, 5, 1, 0, 0])[:, None]
        counts = self.random.poisson(rates, (len(self.series) // 14, len(BOUNDS), scrapes))
        below, seconds = counts.cumsum(axis=1), (counts * 2.0 ** np.arange(-8, 4)[:, None]).sum(1)
        added = np.concatenate([below, seconds[:, None], below[:, -1:]], axis=1)
        self.totals = self.totals[:, -1:] + added.reshape(-1, scrapes).cumsum(axis=1)
        return self.totals


class OtlpSender(Sender):
    """Each point is a metric of its own, which is the slowest way to arrange them."""

    path, headers = "/v1/metrics", _PROTOBUF

    def encode(self, times, values):
        points = np.empty(
            values.shape, [("a", "u1"), ("time", "<u8"), ("b", "u1"), ("value", "<f8")]
        )
        points["a"], points["time"], points["b"], points["value"] = (
            0x19,
            times * 10**9,
            0x21,
            values,
        )
        metrics = b"".join(self.fill(scrape[:, None].copy(), self.metric) for scrape in points.T)
        return wire.nested(1, wire.nested(2, metrics))

    @staticmethod
    def metric(name, labels, room):
        pairs = (
            wire.nested(1, key.encode()) + wire.nested(2, wire.nested(1, text.encode()))
            for key, text in labels.items()
        )
        point = wire.nested(1, b"".join(wire.nested(7, pair) for pair in pairs) + room)
        cumulative_and_monotonic = b"\x10\x02\x18\x01"
        is_counter = name.endswith("_total")
        data = (
            wire.nested(7, cumulative_and_monotonic + point)
            if is_counter
            else wire.nested(5, point)
        )
        return wire.nested(2, wire.nested(1, name.encode()) + data)


class OtlpJsonSender(OtlpSender):
    headers = _JSON

    def encode(self, times, values):
        metrics = [
            self.metric(*series, {"timeUnixNano": f"{time}000000000", "asDouble": value})
            for time, scrape in zip(times.tolist(), values.T.tolist(), strict=True)
            for series, value in zip(self.series, scrape, strict=True)
        ]
        return orjson.dumps({"resourceMetrics": [{"scopeMetrics": [{"metrics": metrics}]}]})

    @staticmethod
    def metric(name, labels, point):
        attributes = [{"key": key, "value": {"stringValue": text}} for key, text in labels.items()]
        data = {"dataPoints": [{"attributes": attributes, **point}]}
        if name.endswith("_total"):
            return {"name": name, "sum": data | {"aggregationTemporality": 2, "isMonotonic": True}}
        return {"name": name, "gauge": data}


class InfluxSender(Sender):
    """One field to a line, compressed as Telegraf does it."""

    path, headers = "/write", {"Content-Encoding": "gzip"}

    def __init__(self, number):
        super().__init__(number)
        self.heads = [",".join([name, *map("=".join, tags.items())]) for name, tags in self.series]

    def encode(self, times, values):
        lines = [
            f"{head} value={value} {time}000000000"
            for time, scrape in zip(times.tolist(), values.T.tolist(), strict=True)
            for head, value in zip(self.heads, scrape, strict=True)
        ]
        return gzip.compress("\n".join(lines).encode(), 1)

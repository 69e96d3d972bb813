"""A seeded fleet: two services, the database behind one of them, and a backup host.

It has a daily load, heaps that saw, rare errors, and deploys that replace every pod of `web`.
"""

import re
from typing import NamedTuple

import numpy as np

ROUTES = {"/home": (0.6, 0.02), "/cart": (0.3, 0.05), "/pay": (0.1, 0.15)}
"""Each one's share of the requests, and its own seconds."""
SLOW_INSTANCE, SLOW_DEPENDENCY, DEAD_INSTANCE = "slow instance", "slow dependency", "dead instance"
NEW_ERROR, SILENT_INSTANCE, SLOW_REPLACEMENT = "new error", "silent instance", "slow replacement"
SLOW_SEARCH, FULL_QUEUE = "slow search", "full queue"
CAUSES = {
    SLOW_INSTANCE: ("http_request_duration_seconds", r"web-\d+-3:8080"),
    SLOW_DEPENDENCY: ("db_query_duration_seconds", "db-0:9187"),
    DEAD_INSTANCE: ("up", r"web-\d+-3:8080"),
    SILENT_INSTANCE: ("up", r"web-\d+-3:8080"),
    SLOW_REPLACEMENT: ("http_request_duration_seconds", r"web-\d+-3:8080"),
    NEW_ERROR: ("http_requests_total", ":8080"),
    FULL_QUEUE: ("backup_queue_depth", "vault:9100"),
}
_ROLLOUT_STEP = 2


def is_cause(suspect, kind):
    metric, instance = CAUSES[kind]
    return suspect["stream"].startswith(metric) and re.search(
        instance, suspect["labels"]["instance"]
    )


class Fault(NamedTuple):
    kind: str
    start: int
    """In scrapes, as `stop` is."""
    stop: int
    replica: int = 3
    factor: float = 5.0


class Series(NamedTuple):
    metric: str
    labels: dict
    times: np.ndarray
    values: np.ndarray


def renamed(series, prefix):
    """With jobs and instances of their own."""

    def labels(each):
        named = {"job", "instance"}.intersection(each.labels)
        return each.labels | {name: prefix + each.labels[name] for name in named}

    return [each._replace(labels=labels(each)) for each in series]


class Fleet:
    def __init__(
        self, scrapes, faults=(), deploys=(), *, seed=0, start=1.7e9, step=15, replicas=20
    ):
        self.times, self.step, self.faults = start + step * np.arange(scrapes), step, faults
        self.random, self.series = np.random.default_rng(seed), []
        self.load = (
            1 + 0.6 * np.sin(2 * np.pi * (self.times - start) / 86_400 + seed)
        ) * self.noise(0.02)
        self.query_seconds = 0.02 * (0.8 + 0.2 * self.load) * self.noise(0.06)
        self.query_seconds *= self.factor(SLOW_DEPENDENCY) ** 1.5
        for replica in range(replicas):
            self.add_pods("web", replica, deploys)
        for replica in range(6):
            self.add_pods("search", replica, ())
        self.add_database(replicas)
        self.add_backup()

    def noise(self, sigma):
        return self.random.lognormal(0, sigma, len(self.times))

    def factor(self, kind, replica=None):
        factors = np.ones(len(self.times))
        for fault in self.faults:
            if fault.kind == kind and replica in (None, fault.replica):
                factors[fault.start : fault.stop] = fault.factor
        return factors

    def adder(self, labels, lives):
        """Each target is scraped at its own moment of the interval."""
        times = (self.times + self.random.uniform(0, self.step)).round(3)

        def add(metric, values, where=lives, **own):
            if metric.endswith(("_total", "_sum", "_count")):
                values = np.cumsum(values * where)
            if where.any():
                values = np.broadcast_to(values, times.shape).astype(float)
                self.series.append(Series(metric, labels | own, times[where], values[where]))

        return add

    def add_pods(self, job, replica, deploys):
        turns = [(at + _ROLLOUT_STEP * replica, 1.0) for at in deploys]
        for fault in self.faults:
            if (job, fault.kind, fault.replica) == ("web", SLOW_REPLACEMENT, replica):
                turns += [(fault.start, 10.0), (fault.stop, 1.0)]
        turns, scrapes = (
            [(0, 1.0), *sorted(turns), (len(self.times), 1.0)],
            np.arange(len(self.times)),
        )
        for number, (start, slowness) in enumerate(turns[:-1]):
            version = f"1.{sum(at <= start for at in deploys) if job == 'web' else 0}"
            lives = (scrapes >= start) & (scrapes < turns[number + 1][0])
            cold = 1 + 1.5 * np.exp(-np.maximum(scrapes - start, 0) / 2) * (start > 0)
            self.add_pod(
                job, replica, f"{job}-{number}-{replica}:8080", version, lives, slowness * cold
            )

    def add_pod(self, job, replica, instance, version, lives, slowness):
        random, is_web = self.random, job == "web"
        if is_web:
            lives = lives & (self.factor(SILENT_INSTANCE, replica) == 1)
            slowness = slowness * self.factor(SLOW_INSTANCE, replica)
        else:
            slowness = slowness * self.factor(SLOW_SEARCH)
        is_up = self.factor(DEAD_INSTANCE, replica if is_web else -1) == 1
        add = self.adder({"job": job, "instance": instance}, lives & is_up)
        add("up", is_up, lives)
        add("app_build_info", 1, version=version)
        rate, busy, total = 30 * random.uniform(0.8, 1.2) * self.load, 0, 0
        for route, (share, own) in ROUTES.items():
            requests = random.poisson(share * rate * self.step)
            seconds = (own + (2 * self.query_seconds if is_web else 0.03)) * slowness
            seconds = seconds * random.gamma(requests + 1e-9) * self.noise(0.04)
            is_failing = self.factor(NEW_ERROR) > 1 if is_web else 0
            for code, chance in (("500", 2e-4), ("503", 0.05 * is_failing)):
                errors = random.binomial(requests, chance) * (lives & is_up)
                where = lives & is_up & (errors.cumsum() > 0)
                add("http_requests_total", errors, where, route=route, code=code)
            add("http_requests_total", requests, route=route, code="200")
            add("http_request_duration_seconds_sum", seconds, route=route)
            add("http_request_duration_seconds_count", requests, route=route)
            busy, total = busy + seconds / self.step, total + requests
        add("http_requests_in_flight", random.poisson(busy))
        add("process_cpu_seconds_total", (0.3 + 0.01 * total) * self.noise(0.08))
        add("process_open_fds", 40 + random.poisson(3 * busy))
        tooth = random.uniform(15, 40) * 60 * 30
        allocated = np.cumsum(total * lives) + (random.uniform(0, tooth) if lives[0] else 0)
        add("heap_used_bytes", (2e8 + 4e8 * (allocated % tooth) / tooth) * self.noise(0.005))

    def add_database(self, replicas):
        add = self.adder({"job": "db", "instance": "db-0:9187"}, np.ones(len(self.times), bool))
        queries = self.random.poisson(60 * replicas * self.load * self.step)
        add("up", 1)
        add("db_query_duration_seconds_sum", queries * self.query_seconds)
        add("db_query_duration_seconds_count", queries)
        add("db_connections", 20 + self.random.poisson(queries * self.query_seconds / self.step))
        add("db_cache_hit_ratio", 1 - 0.02 * self.noise(0.1))

    def add_backup(self):
        add = self.adder(
            {"job": "backup", "instance": "vault:9100"}, np.ones(len(self.times), bool)
        )
        add("up", 1)
        add("backup_queue_depth", self.random.poisson(40 * self.factor(FULL_QUEUE) ** 2))
        add("backup_written_bytes_total", 1e6 * self.noise(0.2))

    def time(self, scrape):
        return self.times[0] + self.step * scrape

    def live_series(self):
        """On average. A summary's sum and count are one."""
        kept = (each for each in self.series if not each.metric.endswith("_count"))
        return sum(len(each.times) for each in kept) / len(self.times)

"""Deltas whose senders have nothing to say."""

import math
import random
import time
import uuid

import pytest
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.sdk.metrics import Counter, Histogram, MeterProvider
from opentelemetry.sdk.metrics.export import AggregationTemporality, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource

from bitspike.protocols import otlp
from bitspike.protocols.zeros import Zeros
from tests.programs import wait_until
from tests.protocols import wire
from tests.protocols.derived import delta_sum
from tests.protocols.pipeline import NOW, Pipeline
from tests.protocols.reading import column, incidents, names, read


def test_the_sdks_idle_counter_and_histogram_alert_while_they_are_zero(workers, monkeypatch):
    """The SDK's clock is hurried through a past of one export a second, up to the present."""
    chance, clock = random.Random(0), [time.time_ns() - 300 * 10**9]
    for module in ("metric_reader_storage", "_view_instrument_match"):
        monkeypatch.setattr(
            f"opentelemetry.sdk.metrics._internal.{module}.time_ns", lambda: clock[0]
        )
    deltas = dict.fromkeys([Counter, Histogram], AggregationTemporality.DELTA)
    exporter = OTLPMetricExporter(f"{workers[1].url}/v1/metrics", preferred_temporality=deltas)
    reader = PeriodicExportingMetricReader(exporter, math.inf)
    provider = MeterProvider([reader], Resource.create({"service.name": "till"}))
    meter = provider.get_meter("shop")
    sales, waits = meter.create_counter("sales"), meter.create_histogram("waits")
    while clock[0] < time.time_ns():
        for _ in range(round(chance.gauss(50, 2))):
            sales.add(1)
            waits.record(chance.gauss(20, 1))
        clock[0] += 10**9
        provider.force_flush()
    provider.shutdown()
    streams = names(workers[0], "till")
    for name, field in zip(streams, ("value", "rate"), strict=True):
        wait_until(lambda name=name: read(workers[0], name)["incident"])
        assert column(workers[0], name, field)[-1] == 0 and len(incidents(workers[0], name)) == 1


class Sender:
    """Exports 120 a minute, to a server whose clock the test moves."""

    def __init__(self, resource=None, **settings):
        self.pipeline, self.resource = Pipeline(**settings), resource or {}
        self.pipeline.up_since = NOW

    def export(self, minute, delay=0, **resource):
        end = NOW + 60 * minute
        self.pipeline.now = end + delay
        attributes = wire.attributes(**self.resource | resource)
        body = wire.export_request(delta_sum("jobs", [(end - 60, end, 120)]), resource=attributes)
        self.pipeline.take(otlp.decode(body.SerializeToString(), NOW))

    def rates_at(self, minute):
        pipeline = self.pipeline
        [source] = pipeline.sources.values()
        pipeline.derive(Zeros(source, pipeline.settings, NOW + 60 * minute, pipeline.up_since))
        times = pipeline.column(source.name, "time")
        assert times == sorted(set(times))
        return pipeline.column(source.name)


def instance(number):
    return {"service.instance.id": str(uuid.UUID(int=number, version=4))}


@pytest.fixture(params=[{}, instance(1)], ids=["alone", "merged"])
def sender(request):
    sender = Sender(request.param)
    for minute in (1, 2, 3):
        sender.export(minute)
    return sender


def test_a_zero_follows_each_missed_export_for_an_hour(sender):
    assert sender.rates_at(4.4) == [2] * 3
    assert sender.rates_at(5.6) == sender.rates_at(5.7) == [2, 2, 2, 0, 0]
    assert sender.rates_at(500) == [2] * 3 + [0] * 60


def test_traffic_returns(sender):
    sender.rates_at(5.6)
    sender.export(6)
    assert sender.rates_at(6.1) == [2, 2, 2, 0, 0, 2]


def test_points_that_come_after_their_zeros_are_still_rows(sender):
    sender.rates_at(5.6)
    sender.export(4, delay=100)
    sender.export(5, delay=40)
    sender.export(6)
    assert sender.rates_at(6.1) == [2, 2, 2, 0, 0, 2, 2, 2] and not sender.pipeline.skipped


def test_no_zero_stands_for_a_time_when_the_server_was_down(sender):
    sender.pipeline.up_since = NOW + 60 * 20.1
    assert sender.rates_at(21) == [2] * 3
    sender.export(21)
    assert sender.rates_at(21.1) == [2] * 4


def test_a_counter_that_is_idle_after_the_server_returns_gets_zeros(sender):
    sender.pipeline.up_since = NOW + 60 * 20.1
    assert sender.rates_at(22.6) == [2, 2, 2, 0, 0]


def test_no_zeros_follow_a_history():
    sender = Sender()
    for minute in (1, 2, 3):
        sender.export(minute, delay=600)
    assert sender.rates_at(20) == [2] * 3


def test_replicas_that_go_idle_together_lose_no_point():
    sender = Sender()
    for minute in (1, 2, 3):
        sender.export(minute, **instance(1))
        sender.export(minute + 0.5, **instance(2))
    before = sender.rates_at(3.6)
    assert sender.rates_at(5.1)[len(before) :] == [2, 0]


def test_an_aggregate_gets_zeros_once_it_has_waited():
    sender = Sender(rules=[{"drop_labels": ["pod"]}])
    for minute in (1, 2, 3):
        for pod in "ab":
            sender.export(minute, pod=pod)
    assert sender.rates_at(7.1)[1:] == [4, 4, 0, 0]

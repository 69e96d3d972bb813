"""The compiled scanners against `float`, the protobuf library and regular expressions."""

import math
import random
import struct
from decimal import Decimal
from functools import partial

import numpy as np
import pytest
from google.protobuf.message import DecodeError

from bitspike.errors import InvalidInput, TooLarge
from bitspike.protocols import influx, otlp, remote_write
from bitspike.protocols.samples import MAX_SERIES
from bitspike.protocols.warm_up import warm_up_decoders
from bitspike_core.wire import line_protocol, numbering
from bitspike_core.wire import otlp as otlp_scanner
from bitspike_core.wire import remote_write as remote_write_scanner
from bitspike_core.wire.points import READ, UNREADABLE
from tests.protocols import fuzz, naive, wire
from tests.protocols.pipeline import NOW
from tests.protocols.wire import double, nested, varint, whole

UNKNOWN = [
    whole(99, -1),
    double(98, 1.5),
    nested(97, b"\x0a\xff"),
    varint(96 << 3 | 5) + b"four",
    varint(95 << 3 | 3) + nested(1, b"in a group") + varint(95 << 3 | 4),
    varint(1 << 3 | 5) + b"type",
    varint(2 << 3 | 5) + b"type",
]


class Odd(random.Random):
    """Encodes messages as the format allows, and no usual sender does."""

    def message(self, *fields):
        fields = [*fields, *self.sample(UNKNOWN, self.choice([0, 0, 1, 2]))]
        return b"".join(self.sample(fields, len(fields)))

    def some(self, make, counts=(0, 1, 1, 1, 2, 3)):
        return [make() for _ in range(self.choice(counts))]

    def text(self):
        return self.choice(
            ["a", "b", "é", "seven!!", "eight!!!", "x" * 16, "x" * 17, "y" * 200]
        ).encode()

    def number(self):
        return self.choice([0.0, -1.5, 1e300, self.random()])

    def sample_field(self):
        values = self.some(lambda: double(1, self.number()))
        times = self.some(lambda: whole(2, self.randrange(NOW * 1000)))
        return nested(2, self.message(*values, *times))

    def remote_write(self):
        def series():
            names = self.sample([b"__name__", b"job", b"pod"], self.randint(1, 3))
            labels = [nested(1, self.message(nested(1, n), nested(2, self.text()))) for n in names]
            return nested(1, self.message(*labels, *self.some(self.sample_field)))

        return self.message(*self.some(series, range(8)))

    def remote_write_2(self):
        def series():
            names = self.sample([1, 2, 3], self.randint(1, 3))
            references = [each for name in names for each in (name, self.randrange(200))]
            cut = self.randint(0, len(references))
            labels = b"".join(whole(1, each) for each in references[:cut])
            labels += nested(1, b"".join(map(varint, references[cut:])))
            types = self.some(
                lambda: nested(5, self.message(whole(1, self.choice([0, 1, 2, 258]))))
            )
            return nested(5, self.message(labels, *types, *self.some(self.sample_field)))

        texts = [b"", b"__name__", b"job", b"pod", *(self.text() for _ in range(196))]
        return self.message(
            b"".join(nested(4, each) for each in texts), *self.some(series, range(8))
        )

    def attributes(self, field):
        def attribute():
            pair = nested(1, self.text()), nested(2, nested(1, self.text()))
            return nested(field, self.message(*pair))

        return self.some(attribute)

    def fixed(self, field, stop):
        return varint(field << 3 | 1) + struct.pack("<q", self.randrange(stop))

    def point(self, shape):
        attributes, flags = {9: (9, 10), 10: (1, 10)}.get(shape, (7, 8))
        fields = [*self.attributes(attributes), *self.some(lambda: self.fixed(3, NOW * 10**9))]
        fields += self.some(lambda: whole(flags, self.randrange(4)), (0, 0, 0, 1, 2))
        if shape in (5, 7):
            fields += self.some(
                lambda: self.choice([double(4, self.number()), self.fixed(6, 2**63)])
            )
        else:
            fields += self.some(lambda: self.fixed(4, 99))
        if shape == 11:
            fields += self.some(
                lambda: nested(6, self.message(double(1, self.random()), double(2, self.number())))
            )
        return nested(1, self.message(*fields))

    def otlp(self):
        def data(shapes):
            shape = self.choice(shapes)
            settings = self.some(lambda: whole(2, self.choice([0, 1, 2, 2, 2**32 + 1])))
            settings += self.some(lambda: whole(3, self.randrange(3)))
            return nested(shape, self.message(*settings, *self.some(partial(self.point, shape))))

        def metric():
            shapes = self.sample([5, 7, 9, 10, 11], 2)
            names = self.some(lambda: nested(1, self.text()))
            return nested(2, self.message(*names, *self.some(partial(data, shapes))))

        def scope():
            names = self.some(lambda: nested(1, self.message(nested(1, self.text()))))
            return nested(2, self.message(*names, *self.some(metric)))

        def resource():
            resources = self.some(lambda: nested(1, self.message(*self.attributes(1))))
            return nested(1, self.message(*resources, *self.some(scope)))

        return self.message(*self.some(resource))

    def line(self):
        values = ["1", "-2.5e-3", ".5", "7.", "42i", "-1i", "7u", "t", "FALSE", '"a, \\"b\\" c=1"']
        faults = ["", "-", "1e", "-1u", "1.0i", "1e3i", "tr", "falsey", "1 1 1", "+1", '"a"b', "1,"]
        fields = ",".join(
            self.choice(["x", "a\\ b", "a\\=", "é"]) + "=" + self.choice(values * 6 + faults)
            for _ in range(self.randint(1, 4))
        )
        time = self.choice(
            ["", "", " -0", "  6000", f" {self.randrange(10 ** self.randint(1, 20))}"]
        )
        return (
            self.choice(["a ", " b  ", "\ta "]) + fields + time + self.choice(["", "", " ", "\r"])
        )


PROTOBUFS = {
    "1.0": (Odd.remote_write, remote_write.decode, partial(naive.remote_write, version=1)),
    "2.0": (
        Odd.remote_write_2,
        partial(remote_write.decode, version=2),
        partial(naive.remote_write, version=2),
    ),
    "otlp": (Odd.otlp, otlp.decode, naive.otlp),
}


@pytest.mark.parametrize("protocol", PROTOBUFS)
def test_unknown_reordered_and_repeated_fields(protocol):
    make, decode, reference = PROTOBUFS[protocol]
    series_of_key, total = {}, 0
    for seed in range(500):
        body = make(Odd(seed))
        samples, computed = decode(body, NOW), []
        samples.read_rest()
        for row in np.flatnonzero(samples.kept).tolist():
            point, series = samples.points[row], samples.describe(row)
            value = samples.histograms[row].count if row in samples.histograms else point["value"]
            computed.append((series, float(point["time"]), float(value)))
            assert series_of_key.setdefault(point["key"].tobytes(), series) == series
        assert repr(computed) == repr(list(reference(body))), seed
        total += len(computed)
    assert total > 500


@pytest.mark.parametrize("protocol", PROTOBUFS)
def test_a_body_that_is_cut_short_is_refused_as_the_library_refuses_it(protocol):
    make, decode, reference = PROTOBUFS[protocol]
    for seed in range(3):
        body = make(Odd(seed))
        for stop in range(len(body)):
            try:
                list(reference(body[:stop]))
            except DecodeError:
                with pytest.raises(InvalidInput):
                    decode(body[:stop], NOW)
            except IndexError:
                assert "past the request's symbols" in decode(body[:stop], NOW).problem
            else:
                decode(body[:stop], NOW)


def test_a_series_key_does_not_depend_on_its_neighbours_or_symbols():
    series = [("up", {"job": job}, [(1, 1)]) for job in ("a", "b", "c" * 30)]
    for version, encode in ((1, wire.write_request), (2, wire.request_v2)):
        forward, backward = (
            remote_write.decode(encode(each), NOW, version).points["key"].tolist()
            for each in (series, series[::-1])
        )
        assert forward == backward[::-1]


@pytest.mark.parametrize(
    ("precision", "nanoseconds"), [("ns", 1), ("us", 10**3), ("ms", 10**6), ("h", 3600 * 10**9)]
)
def test_lines(precision, nanoseconds):
    chance = Odd(precision)
    lines = [chance.line() for _ in range(5000)]
    points = influx.decode("\n".join(lines).encode(), NOW, precision).points
    reference, unreadable = naive.influx_lines(lines, NOW, nanoseconds)
    computed = points[["time", "value"]][points["state"] == READ].tolist()
    # Times beyond this are refused, so they need not be exact.
    assert [(min(time, 1e11), value) for time, value in computed] == [
        (min(time, 1e11), value) for time, value in reference
    ]
    assert np.count_nonzero(points["state"] == UNREADABLE) == unreadable > 100


def test_numbers_are_read_as_float_reads_them():
    chance = random.Random(0)
    texts = ["-0", "0e999", "1e999", "4.9e-324", "1e" + "9" * 30, "0." + "0" * 400 + "1e400"]
    texts += [
        "9007199254740993",
        "9007199254740993.0",
        "1e23",
        "0" * 30 + "1.5",
        "9" * 19,
        "9" * 20,
    ]
    texts += [f"{digits}e{power}" for digits in (1, 10**19 - 1) for power in range(-345, 310)]
    for _ in range(20_000):
        [anywhere] = struct.unpack("<d", chance.randbytes(8))
        for number in (anywhere, chance.random(), float(chance.randrange(2**50, 2**63))):
            if math.isfinite(number):
                halfway = (Decimal(number) + Decimal(math.nextafter(number, 0))) / 2
                texts += [repr(number), f"{number:.17g}", f"{halfway:.18e}", f"{halfway:.16e}"]
    body = "\n".join(f"a value={text}" for text in texts).encode()
    computed = influx.decode(body, NOW).points["value"]
    reference = np.array([float(text) for text in texts])
    assert [texts[at] for at in np.flatnonzero(computed.view("u8") != reference.view("u8"))] == []


def test_the_limit_on_series():
    def line(count):
        return ("a " + ",".join(f"x{n}=1" for n in [0, *range(count)])).encode()

    assert influx.decode(line(MAX_SERIES), NOW).kept.all()
    with pytest.raises(TooLarge):
        influx.decode(line(MAX_SERIES + 1), NOW)


@pytest.mark.filterwarnings("ignore:Bool value")
def test_requests_need_no_kernel_that_the_warm_up_left_out():
    warm_up_decoders()
    kernels = [
        remote_write_scanner.scan_remote_write,
        otlp_scanner.scan_otlp,
        line_protocol.scan_lines,
        numbering._number,
    ]
    assert [len(each.signatures) for each in kernels] == [1] * 4
    for target in fuzz.TARGETS:
        fuzz.fuzz(target, 0)
    assert [len(each.signatures) for each in kernels] == [1] * 4

"""The samples of a Prometheus remote-write request, 1.0 or 2.0.

A point's place is the index of its TimeSeries, and its index among that one's histograms.
Its type is the MetricType of 2.0's metadata.
"""

import numpy as np

from bitspike_core.arrays import Bytes, Record
from bitspike_core.compiled import kernel
from bitspike_core.wire.keys import Keys, with_bytes, with_word
from bitspike_core.wire.points import ENDED, FULL, MALFORMED, READ, UNREADABLE, Points
from bitspike_core.wire.protobuf import FIXED64, NESTED, VARINT, read_field, read_varint, tag_of
from bitspike_core.wire.words import SIGNED_ZERO, as_double

UNTYPED, COUNTER, GAUGE, HISTOGRAM, GAUGE_HISTOGRAM, SUMMARY, INFO, STATE_SET = range(8)

_STALE = 0x7FF0000000000002
_HINT_RESET, _HINT_GAUGE = 1, 3
_UINT32 = 2**32 - 1

# Where there are two tags, they are those of 1.0 and of 2.0.
_SERIES = tag_of(1, NESTED), tag_of(5, NESTED)
_FAMILY_METADATA, _SYMBOL = tag_of(3, NESTED), tag_of(4, NESTED)
_LABELS, _LONE_REFERENCE, _SAMPLE = tag_of(1, NESTED), tag_of(1, VARINT), tag_of(2, NESTED)
_HISTOGRAM = tag_of(4, NESTED), tag_of(3, NESTED)
_EXEMPLAR, _METADATA, _CREATED = tag_of(4, NESTED), tag_of(5, NESTED), tag_of(6, VARINT)
_TYPE, _HINT = tag_of(1, VARINT), tag_of(14, VARINT)
# The value (a histogram's sum), the time and the start time.
_SAMPLE_TAGS = tag_of(1, FIXED64), tag_of(2, VARINT), tag_of(3, VARINT)
_HISTOGRAM_TAGS = tag_of(3, FIXED64), tag_of(15, VARINT), tag_of(17, VARINT)


@kernel
def _read_sample(body: Bytes, at: int, end: int, point: Record) -> bool:
    value_tag, time_tag, start_tag = _HISTOGRAM_TAGS if point.is_histogram else _SAMPLE_TAGS
    bits = time = start = hint = SIGNED_ZERO
    while at < end:
        tag, value, at = read_field(body, at, end)
        if tag == value_tag:
            bits = value
        elif tag == time_tag:
            time = value
        elif tag == start_tag:
            start = value
        elif tag == _HINT and point.is_histogram:
            hint = value & _UINT32
    point.time = time / 1000
    point.start = point.time if hint == _HINT_RESET else start / 1000
    point.value = 0.0 if point.is_histogram else as_double(bits)
    point.state = ENDED if bits == _STALE else READ
    point.type = GAUGE_HISTOGRAM if hint == _HINT_GAUGE else UNTYPED
    return at == end


@kernel
def scan_remote_write(
    body: Bytes, version: int, seed: Keys, symbols: Keys, points: Points
) -> tuple[int, int, int]:
    """Counts of the points, of 1.0's metadata entries and of 2.0's exemplars.

    For 2.0, `symbols` is room for a key for every two bytes of the body.
    """
    is_second, end = version == 2, len(body)
    count = families = exemplars = symbol_count = series = at = SIGNED_ZERO
    while is_second and at < end:
        tag, value, at = read_field(body, at, end)
        if tag == _SYMBOL:
            key = with_bytes((seed[0], seed[1]), body, value, at)
            symbols[symbol_count, 0], symbols[symbol_count, 1] = key
            symbol_count += 1

    at = SIGNED_ZERO
    while at < end:
        tag, inner, at = read_field(body, at, end)
        families += tag == _FAMILY_METADATA and not is_second
        if tag != _SERIES[version - 1]:
            continue
        key, first, is_readable = (seed[0], seed[1]), count, True
        declared = created = histograms = SIGNED_ZERO
        while inner < at:
            field_start = inner
            tag, value, inner = read_field(body, inner, at)
            if tag in (_SAMPLE, _HISTOGRAM[version - 1]):
                if count == len(points):
                    return FULL, 0, 0
                point = points[count]
                point.is_histogram = tag != _SAMPLE
                point.place[0], point.place[1] = series, histograms
                if not _read_sample(body, value, inner, point):
                    return MALFORMED, 0, 0
                histograms += tag != _SAMPLE
                count += 1
            elif not is_second:
                if tag == _LABELS:
                    key = with_bytes(key, body, value, inner)
            elif tag in (_LABELS, _LONE_REFERENCE):
                if tag == _LONE_REFERENCE:
                    value = read_varint(body, field_start, inner)[1]
                while value < inner:
                    symbol, value = read_varint(body, value, inner)
                    symbol &= _UINT32
                    is_readable &= symbol < symbol_count
                    if is_readable:
                        key = with_word(with_word(key, symbols[symbol, 0]), symbols[symbol, 1])
                if value != inner:
                    return MALFORMED, 0, 0
            elif tag == _METADATA:
                while value < inner:
                    tag, number, value = read_field(body, value, inner)
                    if tag == _TYPE:
                        declared = number & _UINT32
                if value != inner:
                    return MALFORMED, 0, 0
            elif tag == _CREATED:
                created = value
            elif tag == _EXEMPLAR:
                exemplars += 1
        if inner != at:
            return MALFORMED, 0, 0

        for index in range(first, count):
            point = points[index]
            if point.type == UNTYPED and declared <= STATE_SET:
                point.type = declared
            if point.start == 0:
                point.start = created / 1000
            if not is_readable:
                point.state = UNREADABLE
            shape = np.uint64(2 * np.int64(point.type) + point.is_histogram)
            point.key[0], point.key[1] = with_word(key, shape)
        series += 1
    return count if at == end else MALFORMED, families, exemplars

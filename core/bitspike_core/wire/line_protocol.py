"""The fields of Influx's lines: `measurement[,tag=value..] field=value[,..] [timestamp]`.

A point's place is where its line starts, where the tags stop, where its field starts, where the
`=` is, and where the value stops. A line that cannot be read is one point.
"""

import math

import numpy as np

from bitspike_core.arrays import Bytes, Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.wire.decimals import read_decimal, read_digits, scaled
from bitspike_core.wire.keys import Keys, row_of, with_bytes
from bitspike_core.wire.points import FULL, READ, TEXT, UNREAD_NUMBER, UNREADABLE, Points
from bitspike_core.wire.words import ONE, SIGNED_ZERO, ZERO

_NEWLINE, _SPACE, _COMMA, _EQUALS, _QUOTE, _BACKSLASH, _HASH, _MINUS, _I, _U = b'\n ,="\\#-iu'
_TRUE = tuple(int.from_bytes(word) for word in (b"t", b"T", b"true", b"True", b"TRUE"))
_FALSE = tuple(int.from_bytes(word) for word in (b"f", b"F", b"false", b"False", b"FALSE"))
_MAX_TIME_DIGITS = 19
_ENDS_HEAD = np.frombuffer(bytes(byte in b" \n" for byte in range(256)), np.uint8)
_ENDS_FIELD = np.frombuffer(bytes(byte in b" \n,=" for byte in range(256)), np.uint8)


@inlined
def _byte(body: Bytes, at: int) -> int:
    """The body is read as if newlines followed it."""
    return int(np.int64(body[np.uint64(at)])) if at < len(body) else _NEWLINE


@inlined
def _is_blank(byte: int) -> bool:
    return byte == _SPACE or 9 <= byte <= 13


@inlined
def _name_stop(body: Bytes, at: int, stops: Bytes) -> int:
    while True:
        byte = _byte(body, at)
        if stops[np.uint64(byte)]:
            return at
        at += 2 if byte == _BACKSLASH and _byte(body, at + 1) != _NEWLINE else 1


@kernel
def _string_stop(body: Bytes, start: int) -> int:
    """`start`, unless a string begins there and is closed. Only a string can hold a newline."""
    at = start + 1
    while at < len(body) and body[start] == _QUOTE:
        if body[at] == _QUOTE:
            return at + 1
        at += 2 if body[at] == _BACKSLASH else 1
    return start


@kernel
def _read_value(body: Bytes, start: int, point: Record) -> int:
    """Returns where it stops, which is `start` if there is none."""
    value, at, is_integer = read_decimal(body, start)
    if at > start:
        point.value, point.state = value, UNREAD_NUMBER if math.isnan(value) else READ
        suffix = _byte(body, at)
        return at + (is_integer and (suffix == _I or (suffix == _U and body[start] != _MINUS)))
    word = 0
    while at < start + 5 and _byte(body, at) >= ord("A"):
        word, at = word << 8 | _byte(body, at), at + 1
    if word in _TRUE or word in _FALSE:
        point.value, point.state = word in _TRUE, READ
        return at
    point.value, point.state = 0.0, TEXT
    return _string_stop(body, start)


@kernel
def _read_time(body: Bytes, at: int, unit: tuple[int, int]) -> tuple[float, int]:
    """NaN if there is none; and where the line should end."""
    while _byte(body, at) == _SPACE:
        at += 1
    first = at + (_byte(body, at) == _MINUS)
    digits, stop = read_digits(body, first, ZERO)
    time = math.nan
    if 0 < stop - first <= _MAX_TIME_DIGITS:
        time = scaled(digits, unit[1]) * unit[0]
        if math.isnan(time):  # Only for times that are millennia away.
            time = digits * 10.0 ** float(unit[1])
        time, at = 0.0 - time if first > at else time, stop
    while _byte(body, at) != _NEWLINE and _is_blank(_byte(body, at)):
        at += 1
    return time, at


@kernel
def scan_lines(
    body: Bytes, at: int, unit: tuple[int, int], now: float, seed: Keys, heads: Keys, points: Points
) -> int:
    """A timestamp counts `unit[0] * 10**unit[1]` seconds.

    `heads` is an empty table with room for as many keys as there are points.
    """
    count: int = SIGNED_ZERO
    while at < len(body):
        if _is_blank(_byte(body, at)):
            at += 1
            continue
        if body[at] == _HASH:
            while _byte(body, at) != _NEWLINE:
                at += 1
            continue

        line, first = at, count
        at = head_stop = _name_stop(body, line, _ENDS_HEAD)
        head = with_bytes((seed[0], seed[1]), body, line, head_stop)
        while _byte(body, at) == _SPACE:
            at += 1
        while True:
            if count == len(points):
                return FULL
            point, field = points[count], at
            at = equals = _name_stop(body, field, _ENDS_FIELD)
            if equals > field and _byte(body, equals) == _EQUALS:
                at = _read_value(body, equals + 1, point)
            is_sound = at > equals + 1
            point.key[0], point.key[1] = with_bytes(head, body, field, equals)
            point.place[0], point.place[1], point.place[2] = line, head_stop, field
            point.place[3], point.place[4] = equals, at
            point.start, point.type, point.is_histogram = 0.0, 0, False
            count += 1
            if not is_sound or _byte(body, at) != _COMMA:
                break
            at += 1

        time = 0.0
        if is_sound := is_sound and _is_blank(_byte(body, at)):
            time, at = _read_time(body, at, unit)
        if not is_sound or _byte(body, at) != _NEWLINE:
            count, time, points[first].state = first + 1, now, UNREADABLE
            while _byte(body, at) != _NEWLINE:
                at = _string_stop(body, at + 1) if body[at] == _EQUALS else at + 1
        elif math.isnan(time):
            # A microsecond apart, or all but the first would look like resends.
            row = row_of(heads, head)
            time = now + heads[row, 2] * 1e-6
            heads[row, 2] += ONE
        for index in range(first, count):
            points[index].time = time
    return count

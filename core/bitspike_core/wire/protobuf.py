"""Protobuf's wire format, as in protobuf.dev/programming-guides/encoding.

A message is walked with `while at < end`. A malformed field moves `at` past any end, so the
message was sound exactly if `at == end` afterwards.
"""

import numpy as np

from bitspike_core.arrays import Bytes
from bitspike_core.compiled import inlined, kernel
from bitspike_core.wire.keys import word_at

VARINT, FIXED64, NESTED, _GROUP, _GROUP_END, _FIXED32 = range(6)
BROKEN = 1 << 40


def tag_of(number: int, wire_type: int) -> int:
    return number << 3 | wire_type


@inlined
def read_varint(body: Bytes, at: int, end: int) -> tuple[int, int]:
    """The value as a signed word, and where it stops."""
    value = shift = 0
    while at < end and shift < 64:
        byte = int(np.int64(body[np.uint64(at)]))
        value |= (byte & 127) << shift
        at += 1
        if byte < 128:
            return value, at
        shift += 7
    return 0, BROKEN


@kernel
def read_field(body: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """The tag, the value (for a nested field, where its content starts), and where it stops.

    A group, which none of these protocols has, is passed over whole. The tag of that, and of a
    malformed field, matches no field's.
    """
    depth = 0
    while True:
        tag, at = read_varint(body, at, end)
        wire_type, value = tag & 7, 0
        if not 8 <= tag < 1 << 32:
            break
        if wire_type in (VARINT, NESTED):
            value, at = read_varint(body, at, end)
            if wire_type == NESTED:
                if not 0 <= value <= end:
                    break
                value, at = at, at + value
        elif wire_type == FIXED64 and at + 8 <= end:
            value, at = int(np.int64(word_at(body, at))), at + 8
        elif wire_type == _FIXED32:
            at += 4
        elif wire_type == _GROUP:
            depth += 1
        elif wire_type == _GROUP_END and depth:
            depth -= 1
        else:
            break
        if at > end:
            break
        if not depth:
            return tag, value, at
    return 0, 0, BROKEN

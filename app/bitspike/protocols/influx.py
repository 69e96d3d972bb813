"""Influx line protocol. Each field of a measurement is a series of its own."""

import re
from collections import Counter

from bitspike.errors import InvalidInput
from bitspike.protocols.samples import MAX_SERIES_LENGTH, Samples, Series, series_of

_NANOSECONDS = {
    **dict.fromkeys(["", "n", "ns"], 1),
    **dict.fromkeys(["u", "us"], 10**3),
    "ms": 10**6,
    "s": 10**9,
    "m": 60 * 10**9,
    "h": 3600 * 10**9,
}
_BOOLEANS = {
    **dict.fromkeys(["t", "T", "true", "True", "TRUE"], 1.0),
    **dict.fromkeys(["f", "F", "false", "False", "FALSE"], 0.0),
}

# Every repeat is possessive, so that no input can make a match backtrack.
_NAME = r"(?:[^\\ ,=\n]++|\\.)++"
_TAG_VALUE = r"(?:[^\\ ,\n]++|\\.)++"
_STRING = r'"(?:[^"\\]++|\\[\s\S])*+"'
_NUMBER = r"-?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?+[0-9]++)?+"
_VALUE = rf"-?+[0-9]++i|[0-9]++u|{_NUMBER}|{_STRING}|(?:{'|'.join(_BOOLEANS)})\b"

_LINE = re.compile(rf"#.*+|((?=\S)(?:[^\\ \n]++|\\.)*+)((?:[^=\n]++|={_STRING}|=)*+)")
"""A comment; or the measurement with its tags, and the rest. Only a string can hold a newline."""
_REST = re.compile(rf" ++((?:{_NAME}=(?:{_VALUE})(?:,(?=\S)|(?!\S)))++) *+(-?[0-9]{{1,19}})?+\s*+")
_FIELD = re.compile(rf"({_NAME})=({_VALUE})")
_HEAD = re.compile(rf"({_TAG_VALUE})((?:,{_NAME}={_TAG_VALUE})*+)")
_TAG = re.compile(rf",({_NAME})=({_TAG_VALUE})")
_ESCAPE = re.compile(r"\\([\\ ,=])")


def decode(body: bytes, now: float, precision: str = "ns") -> Samples:
    if precision not in _NANOSECONDS:
        raise InvalidInput("precision must be ns, us, ms, s, m or h")
    try:
        text = body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"the body is not UTF-8 at byte {error.start}") from error

    samples = Samples(_describe, now)
    untimed: Counter[str] = Counter()
    for line in _LINE.finditer(text):
        head = line[1]
        if head is None:
            continue
        if len(head) > MAX_SERIES_LENGTH:
            samples.refuse(f"{head[:100]!r} has over {MAX_SERIES_LENGTH:,} characters")
            continue
        rest = _REST.fullmatch(line[2])
        if rest is None:
            samples.refuse(samples.problem or _unreadable(text, line.start()))
            continue
        fields, timestamp = rest.groups()
        if timestamp:
            time = int(timestamp) * _NANOSECONDS[precision] / 10**9
        else:
            # A microsecond apart, or all but the first would look like resends.
            time = now + untimed[head] * 1e-6
            untimed[head] += 1
        for found in _FIELD.finditer(fields):
            field, value = found.groups()
            if value[0] == '"':
                samples.skip("unsupported")
            elif value in _BOOLEANS:
                samples.add((head, field), time, _BOOLEANS[value])
            else:
                samples.add((head, field), time, float(value.rstrip("iu")))
    return samples


def _unreadable(text: str, position: int) -> str:
    number = text.count("\n", 0, position) + 1
    return f"line {number} is not `measurement[,tag=value..] field=value[,..] [timestamp]`"


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(r"\1", text)


def _describe(key: tuple[str, str]) -> Series:
    head, field = key
    parts = _HEAD.fullmatch(head)
    if parts is None:
        raise InvalidInput(f"{head[:100]!r} is not `measurement[,tag=value..]`")
    tags = _TAG.findall(parts[2])
    labels = {_unescaped(name): _unescaped(value) for name, value in tags}
    if len(labels) < len(tags):
        raise InvalidInput(f"{head[:100]!r} repeats a tag")
    metric = _unescaped(parts[1] if field == "value" else f"{parts[1]}_{field}")
    # The field decides, not the joined name: Telegraf's `processes total=..` is a gauge.
    named = metric if field == "value" else field
    counts = named == "counter" or named.endswith("_total")
    return series_of(metric, labels, "counter" if counts else "gauge")

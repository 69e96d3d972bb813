"""Influx line protocol. Each field of a measurement is a series of its own."""

import codecs
import re

import numpy as np

from bitspike.errors import InvalidInput
from bitspike.protocols.samples import (
    MAX_SERIES_LENGTH,
    YEAR,
    BadSample,
    Samples,
    SeriesName,
    scanned,
    series_of,
)
from bitspike_core.wire.keys import empty_table, random_seed
from bitspike_core.wire.line_protocol import scan_lines
from bitspike_core.wire.points import READ, UNREAD_NUMBER, Points

_UNITS = {
    **dict.fromkeys(["", "n", "ns"], (1, -9)),
    **dict.fromkeys(["u", "us"], (1, -6)),
    "ms": (1, -3),
    "s": (1, 0),
    "m": (60, 0),
    "h": (3600, 0),
}
"""Seconds, as a factor and a power of ten."""
_RECENT = 10 * YEAR
_SEED = random_seed()

# Every repeat is possessive, so that no input can make a match backtrack.
_NAME = r"(?:[^\\ ,=\n]++|\\.)++"
_TAG_VALUE = r"(?:[^\\ ,\n]++|\\.)++"
_HEAD = re.compile(rf"({_TAG_VALUE})((?:,{_NAME}={_TAG_VALUE})*+)")
_TAG = re.compile(rf",({_NAME})=({_TAG_VALUE})")
_ESCAPE = re.compile(r"\\([\\ ,=])")


def decode(body: bytes, now: float, precision: str = "ns") -> Samples:
    """An empty `precision` is one that the sender did not give."""
    if precision not in _UNITS:
        raise InvalidInput("precision must be ns, us, ms, s, m or h")
    try:
        if not body.isascii():
            body.decode()
    except UnicodeDecodeError as error:
        raise InvalidInput(f"the body is not UTF-8 at byte {error.start}") from error

    content, unit = np.frombuffer(body, np.uint8), _UNITS[precision]
    start = len(codecs.BOM_UTF8) if body.startswith(codecs.BOM_UTF8) else 0

    def scan(points: Points) -> int:
        return scan_lines(content, start, unit, float(now), _SEED, empty_table(len(points)), points)

    return _Lines(body, scanned(body, "line protocol", scan), now, precision)


class _Lines(Samples):
    def __init__(self, body: bytes, points: Points, now: float, precision: str) -> None:
        self._body = body
        self._head: tuple[int, tuple[str, dict[str, str]] | None] = (-1, None)
        """Where the line last described starts, and its measurement and tags."""
        if len(unread := np.flatnonzero(points["state"] == UNREAD_NUMBER)):
            spans = points["place"][unread, 3:].tolist()
            points["value"][unread] = [float(body[at + 1 : to].rstrip(b"iu")) for at, to in spans]
            points["state"][unread] = READ
        super().__init__(points, now)
        if (points["time"] < YEAR).any():
            self._refuse_coarser_units(now, precision)

    def _refuse_coarser_units(self, now: float, precision: str) -> None:
        """A time in a coarser unit than `precision` reads as one in early 1970."""
        times, (factor, power) = self.points["time"], _UNITS[precision]
        for unit in ("s", "ms", "us"):
            meant = times * 10.0 ** (_UNITS[unit][1] - power) / factor
            is_misread = (times < YEAR) & (meant > now - _RECENT) & (meant < now + YEAR)
            if len(rows := np.flatnonzero(self.kept & is_misread)):
                self.refuse(rows, f"{self._line(rows[0])} is dated 1970: send precision={unit}")
        if not precision and len(rows := np.flatnonzero(self.kept & (times < YEAR))):
            advice = "send precision=ns, us, ms, s, m or h"
            self.refuse(rows, f"{self._line(rows[0])} is dated 1970 in nanoseconds: {advice}")

    def release(self) -> None:
        self._head = (-1, None)

    def describe(self, row: int) -> SeriesName:
        line, head_stop, field_start, field_stop, _ = self.place(row)
        if self._head[0] != line:
            self._head = line, _read_head(self._body[line:head_stop].decode())
        if self._head[1] is None:
            head = self._body[line : min(head_stop, line + 100)].decode(errors="ignore")
            raise BadSample(
                f"{head!r} is not `measurement[,tag=value..]`, with each tag once"
                f" and at most {MAX_SERIES_LENGTH:,} characters"
            )
        measurement, labels = self._head[1]
        field = _unescaped(self._body[field_start:field_stop].decode())
        metric = measurement if field == "value" else f"{measurement}_{field}"
        # The field decides, not the joined name: Telegraf's `processes total=..` is a gauge.
        named = metric if field == "value" else field
        counts = named == "counter" or named.endswith("_total")
        series = series_of(metric, labels, "counter" if counts else "gauge")
        return series._replace(is_hint=field not in ("counter", "gauge"))

    def _line(self, row: int) -> str:
        number = self._body.count(b"\n", 0, self.place(row)[0]) + 1
        return f"line {number}"

    def _explain(self, row: int) -> str:
        return f"{self._line(row)} is not `measurement[,tag=value..] field=value[,..] [timestamp]`"

    def _explain_time(self, time: float) -> str:
        return f"{super()._explain_time(time)}, which `precision` sets"


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def _read_head(head: str) -> tuple[str, dict[str, str]] | None:
    if len(head) > MAX_SERIES_LENGTH or (parts := _HEAD.fullmatch(head)) is None:
        return None
    tags = _TAG.findall(parts[2])
    labels = {_unescaped(name): _unescaped(value) for name, value in tags}
    return (_unescaped(parts[1]), labels) if len(labels) == len(tags) else None

"""NDJSON with a series to a line: its labels, `timestamps`, `values`, and perhaps its `type`."""

import codecs
import json
from collections.abc import Iterator
from typing import IO

import msgspec
import numpy as np
from msgspec import Struct

from bitspike.errors import InvalidInput
from bitspike.files.errors import InvalidFile
from bitspike.files.text import unzipped
from bitspike.replay.pages import METRIC_TYPES, SeriesNumbers
from bitspike.replay.sorter import Sorter
from bitspike.service.patterns import METRIC_LABEL

_SNIFFED_BYTES = 1 << 16
_LEAST_MILLISECONDS = 1e11
"""As seconds this is in the year 5138, and as milliseconds in 1973."""


class _Line(Struct):
    timestamps: list[float]
    values: list[float | str | None]
    labels: dict[str, str] = {}
    metric: dict[str, str] = {}
    """VictoriaMetrics's name for the labels."""
    type: str | None = None


def has_series_lines(source: IO[bytes]) -> bool:
    """By its first line. `source` is left at its start."""
    try:
        source.seek(0)
        with unzipped(source) as content:
            start = content.read(_SNIFFED_BYTES).removeprefix(codecs.BOM_UTF8)
        first = _parsed(next(_lines(source))[1]) if start.lstrip().startswith(b"{") else None
    except (OSError, ValueError, RecursionError):
        return False  # The reader of tables will say what is wrong.
    finally:
        source.seek(0)
    if not isinstance(first, dict) or not {"labels", "metric"} & first.keys():
        return False
    return any(isinstance(first.get(key), list) for key in ("timestamps", "values"))


def read_series_lines(source: IO[bytes], roster: SeriesNumbers, sorter: Sorter) -> Iterator[None]:
    """Yields after each line."""
    for number, text in _lines(source):
        try:
            _add(msgspec.convert(_parsed(text), _Line), roster, sorter)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise InvalidFile(str(error)[:200], line=number) from error
        yield


def _lines(source: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    source.seek(0)
    with unzipped(source) as content:
        for number, text in enumerate(content, 1):
            if not text.isspace():
                yield number, text.removeprefix(codecs.BOM_UTF8)


def _parsed(text: bytes) -> object:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        try:
            return json.loads(text)  # It is slower, but takes NaN.
        except ValueError:
            raise error from None


def _add(line: _Line, roster: SeriesNumbers, sorter: Sorter) -> None:
    labels = line.labels or line.metric
    if not (metric := labels.get(METRIC_LABEL)):
        raise InvalidInput(f"the series' labels have no {METRIC_LABEL}")
    times, values = np.array(line.timestamps), np.array(line.values, float)
    if len(times) != len(values):
        raise InvalidInput(f"there are {len(times):,} timestamps for {len(values):,} values")
    times[times >= _LEAST_MILLISECONDS] /= 1000
    if not ((times >= 0) & (times < _LEAST_MILLISECONDS)).all():
        raise InvalidInput("a timestamp is not Unix seconds or milliseconds")
    if declared := METRIC_TYPES.get(line.type or ""):
        family, _, suffix = metric.rpartition("_")
        is_part = declared == "histogram" and suffix in ("count", "sum", "bucket")
        roster.types[family if is_part else metric, declared] = None
    sorter.add(roster.number(labels), times, np.where(np.isnan(values), np.inf, values))

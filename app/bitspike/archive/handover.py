"""What `bitspike backfill` and a server say to each other, and the checks on it.

Only rows travel, never a model's memory: the server learns them itself, under its own settings.
"""

from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct

from bitspike.errors import DamagedState, InvalidInput, TooLarge
from bitspike.model.batch import Batch, Column
from bitspike.model.inputs import LONE_FIELD
from bitspike.protocols.router import check_series
from bitspike.protocols.routing import stream_name
from bitspike.protocols.samples import SeriesName
from bitspike.protocols.soundness import is_sound
from bitspike.protocols.unfinished import read_unfinished
from bitspike.service.arrivals import Basis, Source
from bitspike.service.limits import check_size
from bitspike.service.patterns import METRIC_LABEL
from bitspike.shards.head import config_of
from bitspike_core.arrays import Floats
from bitspike_core.table.samples import CLOCK_SLACK

MEDIA_TYPE = "application/vnd.msgpack"
MAX_STREAMS = 1000
_DOUBLE = np.dtype("<f8")

FieldName = Literal["value", "rate", "count", "mean", "p99"]
MetricType = Literal["counter", "gauge", "histogram"]
Effect = Literal["created", "relearned", "extended", "unchanged", "refused"]


class Terms(Struct):
    """What decides how a server turns series into streams."""

    model: str
    timezone: str
    ingest: dict[str, Any]
    types: Annotated[dict[str, str], Meta(description="What metadata has called each metric.")]


class Past(Struct, forbid_unknown_fields=True):
    """One stream's rows, oldest first, as little-endian doubles."""

    labels: dict[str, str]
    config: str
    basis: Basis
    times: bytes
    columns: dict[FieldName, bytes]
    unfinished: bytes | None = None
    """A derived stream's unfinished rows after these."""

    @classmethod
    def of(cls, source: Source, rows: Batch, unfinished: bytes | None) -> Self:
        columns: dict[Any, bytes] = {name: _bytes(each) for name, each in rows.columns.items()}
        times = _bytes(rows.timestamps)
        return cls(source.labels, source.config, source.basis, times, columns, unfinished)

    def checked(self, now: float) -> tuple[Source, Batch]:
        labels = dict(self.labels)
        metric = labels.pop(METRIC_LABEL, "")
        # A derived stream's name is longer than its series', and may be past their limit.
        check_series(SeriesName(metric.rpartition(":")[0] or metric, tuple(labels.items()), None))
        name = stream_name(metric, labels)
        try:
            config_of(self.config)
            if self.unfinished is not None and not is_sound(
                read_unfinished(self.unfinished), now + CLOCK_SLACK
            ):
                raise InvalidInput("its unfinished rows do not agree with each other")
            return Source(name, self.labels, self.config, self.basis), self._rows(now)
        except (InvalidInput, DamagedState, msgspec.DecodeError) as error:
            raise InvalidInput(f"{name}: {error}") from error

    def _rows(self, now: float) -> Batch:
        size, rest = divmod(len(self.times), _DOUBLE.itemsize)
        if rest or not size or {*map(len, self.columns.values())} != {len(self.times)}:
            raise InvalidInput("its times and columns are not doubles of one length")
        check_size(size, len(self.columns))
        times = _numbers(self.times)
        columns = {str(name): _numbers(each) for name, each in self.columns.items()}
        if not (times[0] >= 0 and (times[1:] > times[:-1]).all()):
            raise InvalidInput("its times must rise, from 1970 on")
        if times[-1] > now + CLOCK_SLACK:
            raise InvalidInput("its last time is over ten minutes ahead of the server's clock")
        if any(np.isinf(column).any() for column in columns.values()):
            raise InvalidInput("a value is infinite")
        is_plain = columns.keys() == {LONE_FIELD} and not np.isnan(columns[LONE_FIELD]).any()
        if self.unfinished is None and not is_plain:
            raise InvalidInput("a plain series has one value in each row")
        return Batch(size, dict[str, Column](columns), times)


class Parcel(Struct, forbid_unknown_fields=True):
    """The body of one request."""

    types: list[tuple[str, MetricType]] = []
    streams: list[Past] = []
    lesson: bytes | None = None
    """What the weighing of situations has learned."""


class Result(Struct):
    stream: str
    effect: Effect
    rows: Annotated[int, Meta(description="How many the stream has gained.")] = 0
    problem: str | None = None


class Results(Struct):
    streams: list[Result]


def read_parcel(body: bytes) -> Parcel:
    try:
        parcel = msgspec.msgpack.decode(body, type=Parcel)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidInput(f"the body is not what `bitspike backfill` sends: {error}") from error
    if len(parcel.streams) > MAX_STREAMS:
        raise TooLarge(f"a request holds the history of at most {MAX_STREAMS:,} streams")
    return parcel


def _bytes(numbers: object) -> bytes:
    return np.asarray(numbers, _DOUBLE).tobytes()


def _numbers(content: bytes) -> Floats:
    return np.frombuffer(content, _DOUBLE).astype(float)

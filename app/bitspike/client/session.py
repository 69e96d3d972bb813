"""The client: a method for each route."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import numpy as np
import orjson

from bitspike.client.buffer import Buffer
from bitspike.client.results import History, Record, RemoteScores, join_replies, to_records
from bitspike.client.rows import encode_json, encode_rows, split_rows
from bitspike.client.transport import Transport
from bitspike.errors import BitspikeError, InvalidInput
from bitspike.model.batch import Batch
from bitspike.model.forecast import DEFAULT_QUANTILES, DEFAULT_STEPS, Forecast
from bitspike.model.inputs import to_batch

if TYPE_CHECKING:
    from bitspike.model.config import StreamConfig

_PAGE = 1000


class Client:
    """Does what `Stream` does, on a server. Safe to share between threads.

    >>> with Client("http://127.0.0.1:8000") as client:
    ...     scores = client.observe("checkout", {"latency": [12.1, 11.8]})

    `api_key` defaults to the variable BITSPIKE_API_KEY. A method's `options` are its route's
    parameters.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        api_key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 6,
        batch_rows: int = 100_000,
    ) -> None:
        # A server's own variable may list several keys.
        api_key = api_key or os.environ.get("BITSPIKE_API_KEY", "").partition(",")[0]
        self._transport = Transport(url, api_key, timeout, retries)
        self._batch_rows = batch_rows

    def observe(
        self, name: str, data: Any, timestamps: Any = None, *, idempotency_key: str | None = None
    ) -> RemoteScores:
        """Score rows, then learn them. A retry never counts a row twice.

        Large data goes in several requests, each of which is atomic. If a later one fails, a note
        on the error says how many rows are stored.
        """
        path, key, replies = _path(name, "/observations"), idempotency_key or uuid.uuid4(), []
        for start, body in split_rows(to_batch(data, timestamps), self._batch_rows):
            try:
                replies.append(
                    self._transport.request("POST", path, body=body, key=f"{key}-{start}")
                )
            except BitspikeError as error:
                if start:
                    error.add_note(f"The first {start:,} rows are stored.")
                    error.row = None if error.row is None else start + error.row
                raise
        return join_replies(replies, data)

    def score(self, name: str, data: Any, timestamps: Any = None) -> RemoteScores:
        """What `observe` would answer, changing nothing."""
        body = encode_rows(to_batch(data, timestamps))
        return join_replies(
            [self._transport.request("POST", _path(name, "/score"), body=body)], data
        )

    def buffer(
        self,
        name: str,
        *,
        max_rows: int = 1000,
        max_delay: float = 1,
        on_scores: Callable[[RemoteScores], object] | None = None,
    ) -> Buffer:
        """For rows that come one by one: `with client.buffer(name) as rows: rows.add(..)`."""

        def send(batch: Batch, key: str) -> RemoteScores:
            return self.observe(name, batch, idempotency_key=key)

        return Buffer(send, max_rows, max_delay, on_scores)

    def configure(
        self, name: str, config: "StreamConfig | Mapping[str, Any]", *, reset: bool = False
    ) -> Record:
        """Create a stream or replace its config. A change of model needs `reset`."""
        options = (
            dict(config) if isinstance(config, Mapping) else config.model_dump(exclude_unset=True)
        )
        return self._call("PUT", _path(name), {"reset": reset}, options, repeatable=not reset)

    def delete(self, name: str) -> None:
        self._call("DELETE", _path(name), repeatable=False)

    def summary(self, name: str) -> Record:
        return self._call("GET", _path(name))

    def streams(self, **options: Any) -> Iterator[Record]:
        """Every stream that matches `search`, in the order of `sort`."""
        offset = 0
        while True:
            page = self._call("GET", "/v1/streams", {**options, "offset": offset, "limit": _PAGE})
            yield from page.streams
            offset += _PAGE
            if offset >= page.total:
                return

    def history(self, name: str, **options: Any) -> History:
        return History(self._call("GET", _path(name, "/history"), options))

    def density(self, name: str, field: str | None = None, **options: Any) -> Record:
        return self._call("GET", _path(name, "/density"), {"field": field, **options})

    def forecast(
        self,
        name: str,
        steps: int = DEFAULT_STEPS,
        field: str | None = None,
        quantiles: Sequence[float] = DEFAULT_QUANTILES,
    ) -> Forecast:
        """Quantiles of a numeric field's next values, as `Stream.forecast` gives them."""
        query = {"steps": steps, "field": field, "quantiles": np.ravel(quantiles).tolist()}
        reply = self._call("GET", _path(name, "/forecast"), query)
        times = None if reply.timestamps is None else np.array(reply.timestamps, float)
        arrays = (np.array(reply[part], float) for part in ("levels", "quantiles"))
        return Forecast(reply.field, reply.first_row, times, *arrays)

    def changes(self, name: str, field: str | None = None) -> list[Record]:
        """Each change in the retained rows: its `row`, `at`, `kind`, `bits` and `explanation`."""
        return list(self._call("GET", _path(name, "/changes"), {"field": field}).changes)

    def entropy(self, name: str, field: str | None = None, **options: Any) -> Record:
        return self._call("GET", _path(name, "/entropy"), {"field": field, **options})

    def describe(self, name: str, field: str | None = None, **options: Any) -> Record:
        return self._call("GET", _path(name, "/describe"), {"field": field, **options})

    def relative_density(
        self, name: str, x: Any, y: Any, field: str | None = None, **options: Any
    ) -> Record:
        body = {"field": field, "x": x, "y": y, **options}
        return self._call("POST", _path(name, "/relative-density"), body=body)

    def conditional(self, name: str, x: Any, category: str, field: str | None = None) -> Record:
        body = {"field": field, "category": category, "x": x}
        return self._call("POST", _path(name, "/conditional"), body=body)

    def independence(self, name: str, **options: Any) -> list[Record]:
        """Every pair of fields, the most dependent first."""
        return list(self._call("GET", _path(name, "/independence"), options).pairs)

    def independence_given(self, name: str, x: str, y: str, given: list[str]) -> Record:
        return self._call("GET", _path(name, "/independence"), {"x": x, "y": y, "given": given})

    def forest(self, name: str) -> Record:
        return self._call("GET", _path(name, "/forest"))

    def network(self, name: str, **options: Any) -> Record:
        return self._call("GET", _path(name, "/network"), options)

    def compare(self, x: str, y: str, **options: Any) -> Record:
        """The independence of two streams, aligned on time."""
        return self._call("GET", "/v1/independence", {"x": x, "y": y, **options})

    def related(self, name: str, **options: Any) -> Record:
        """The streams that move with this one."""
        return self._call("GET", _path(name, "/related"), options)

    def incidents(self, **options: Any) -> Iterator[Record]:
        """Newest first; by `stream`, or by the filters of `situations`."""
        return self._newest_first("incidents", options)

    def situations(self, **options: Any) -> Iterator[Record]:
        """Newest first; by `status`, `severity`, `since`, `until` or `match`."""
        return self._newest_first("situations", options)

    def _newest_first(self, kind: str, options: dict[str, Any]) -> Iterator[Record]:
        while True:
            page = self._call("GET", f"/v1/{kind}", {**options, "limit": _PAGE})
            yield from page[kind]
            if page.next is None:
                return
            options["before"] = page.next

    def suspects(self, since: Any = None, until: Any = None, **options: Any) -> list[Record]:
        """What changed between two times, the likeliest cause first."""
        query = {"from": since, "to": until, **options}
        return list(self._call("GET", "/v1/suspects", query).suspects)

    def acknowledge(self, situation_id: str) -> Record:
        return self._call("POST", f"/v1/situations/{quote(situation_id, safe='')}/acknowledge")

    def feedback(self, situation_id: str, verdict: str) -> Record:
        """Say that a situation was a `false_alarm`, or `real`."""
        path = f"/v1/situations/{quote(situation_id, safe='')}/feedback"
        return self._call("POST", path, body={"verdict": verdict})

    def events(self, *, after: int | None = None, **options: Any) -> Iterator[Record]:
        """Events as they happen, across lost connections. Resume from one's `cursor`."""
        while True:
            fields: dict[bytes, bytes] = {}
            for line in self._transport.lines("/v1/events", {**options, "after": after}):
                if line:
                    name, _, fields[name] = line.partition(b": ")
                elif b"id" in fields:
                    after, data = int(fields.pop(b"id")), fields.pop(b"data", None)
                    if data:
                        yield to_records({**orjson.loads(data), "cursor": after})

    def mute(self, pattern: str, **options: Any) -> Record:
        """Neither learn from nor alert on matching streams, for `seconds` or until `ends_at`."""
        return self._call(
            "POST", "/v1/mutes", body={"pattern": pattern, **options}, repeatable=False
        )

    def unmute(self, mute_id: str) -> None:
        self._call("DELETE", f"/v1/mutes/{quote(mute_id, safe='')}", repeatable=False)

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _call(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        *,
        repeatable: bool = True,
    ) -> Record:
        content = None if body is None else encode_json(body)
        reply = self._transport.request(method, path, query, content, repeatable=repeatable)
        record: Record = to_records(reply)
        return record


def _path(name: str, route: str = "") -> str:
    # A URL would lose these, and the request would go to another route.
    if name in ("", ".", ".."):
        raise InvalidInput(f"{name!r} cannot name a stream")
    return f"/v1/streams/{quote(name, safe='')}{route}"

"""Gathers rows that come one by one into larger requests."""

import threading
import uuid
from collections.abc import Callable
from typing import Any, Self

from bitspike.client.results import RemoteScores
from bitspike.errors import Gone, InvalidInput, TooLarge, Unavailable
from bitspike.model.batch import Batch, concatenate
from bitspike.model.inputs import to_batch


class Buffer:
    """Sends before it would pass `max_rows`, or when a row has waited `max_delay` seconds.

    Safe to share between threads. An error met in the background is raised by the next call.
    """

    def __init__(
        self,
        send: Callable[[Batch, str], RemoteScores],
        max_rows: int,
        max_delay: float,
        on_scores: Callable[[RemoteScores], object] | None,
    ) -> None:
        self._send = send
        self._max_rows = max_rows
        self._max_delay = max_delay
        self._on_scores = on_scores
        self._lock = threading.RLock()
        self._gathered: list[Batch] = []
        self._rows = 0
        self._unanswered: tuple[Batch, str] | None = None
        self._timer: threading.Timer | None = None
        self._error: Exception | None = None

    def add(self, data: Any, timestamps: Any = None) -> None:
        """Takes what `observe` takes. If this raises, these rows were not added."""
        batch = to_batch(data, timestamps)
        with self._lock:
            if self._error or self._unanswered or self._rows + batch.size > self._max_rows:
                self._send_all()  # The timer runs on: a thread for each request would slow them.
            self._gathered.append(batch)
            self._rows += batch.size
            if self._timer is None:
                self._timer = threading.Timer(self._max_delay, self._flush_on_time)
                self._timer.start()

    def flush(self) -> None:
        """An invalid row is left out, and raised once the rest are sent.

        After Unavailable the rows are kept, and safe to flush again.
        """
        with self._lock:
            if self._timer is not None:
                self._timer.cancel()
            self._timer = None
            self._send_all()

    def _send_all(self) -> None:
        error, self._error = self._error, None
        if error is not None:
            raise error
        if self._gathered:
            self._unanswered = concatenate(self._gathered), str(uuid.uuid4())
            self._gathered, self._rows = [], 0
        while self._unanswered is not None:
            self._send_unanswered(*self._unanswered)
        error, self._error = self._error, None
        if error is not None:
            raise error

    def _send_unanswered(self, batch: Batch, key: str) -> None:
        try:
            scores = self._send(batch, key)
        except (InvalidInput, TooLarge, Gone) as error:
            self._error, self._unanswered = self._error or error, None
            if error.row is None:
                self._error.add_note(f"A request of {batch.size:,} rows was given up: {error}")
                return
            self._error.add_note(f"Left out: {error}")
            if batch.size > 1:
                rest = [batch.rows(0, error.row), batch.rows(error.row + 1, batch.size)]
                # A refusal does not use up its key, and any part that was stored counts once.
                self._unanswered = concatenate(rest), key
        else:
            self._unanswered = None
            if self._on_scores is not None:
                self._on_scores(scores)

    def _flush_on_time(self) -> None:
        with self._lock:
            try:
                self.flush()
            except Unavailable:
                pass  # The next call tries again.
            except Exception as error:
                self._error = error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.flush()

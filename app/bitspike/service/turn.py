"""A turn: the jobs that wait for one stream, run together and committed as one write."""

import time
from collections.abc import Callable
from typing import Any

from bitspike.errors import BitspikeError
from bitspike.service.draft import Draft
from bitspike.service.live_stream import LiveStream
from bitspike.store.contract import Loaded, Recalled, Write

BASE_WEIGHT = 50
"""Any job costs about as much as this many values."""
_RESTORE_SECONDS_PER_BYTE = 1e-8
_SAVE_SECONDS_PER_BYTE = 1e-9
_TIMED_WEIGHT = 150
"""A lighter turn is over too soon to say how fast its model is."""
_WARY_TURNS = 32


class Job:
    """`apply` may run again after a conflict, so it must change nothing but the draft."""

    __slots__ = ("apply", "done", "error", "key", "name", "reads", "result", "weight")

    def __init__(
        self,
        name: str,
        apply: Callable[[Draft], Any],
        values: int = 0,
        key: str | None = None,
        reads: bool = False,
    ) -> None:
        self.name = name
        self.apply = apply
        self.weight = BASE_WEIGHT + values
        self.key = key
        self.reads = reads
        """No commit is likely to show whether the cached model was current, so check first."""
        self.result: Any = None
        self.error: Exception | None = None
        self.done: Callable[[], None]

    def outcome(self) -> Any:
        if self.error is None:
            return self.result
        try:
            raise self.error
        finally:
            # Its traceback leads back here, and that cycle would hold the rows in memory.
            self.error = None


class Turn:
    __slots__ = (
        "checked",
        "conflicts",
        "jobs",
        "live",
        "loaded",
        "must_check",
        "name",
        "recalled",
        "seconds",
        "waiting",
        "weight",
        "write",
    )

    def __init__(self, name: str) -> None:
        self.name = name
        self.waiting: list[Job] = []
        self.jobs: list[Job] = []
        self.conflicts = 0
        self.must_check = False
        self.seconds = 0.0

    def begin(self, live: LiveStream | None) -> None:
        self.jobs += self.waiting
        self.waiting = []
        if live is None:
            live, self.must_check = LiveStream(self.name), True
        if self.conflicts:
            live.wary_turns = _WARY_TURNS
        self.live = live
        self.weight = 0
        for job in self.jobs:
            self.weight += job.weight
            self.must_check |= job.reads
        self.must_check |= live.wary_turns > 0
        self.checked = False
        self.loaded: Loaded | None = None
        self.recalled: dict[str, Recalled] = {}
        self.write: Write | None = None

    def receive(self, loaded: Loaded) -> None:
        live, self.checked = self.live, True
        if loaded.version == live.version:
            live.wary_turns -= 1
            return
        self.loaded = loaded
        if live.stream is not None:
            live.wary_turns = _WARY_TURNS

    def expected_seconds(self) -> float:
        seconds = self.weight * self.live.pace
        if (loaded := self.loaded) is not None:
            size = len(loaded.snapshot or b"") + sum(map(len, loaded.entries))
            seconds += size * _RESTORE_SECONDS_PER_BYTE
        return seconds + self.live.nbytes * _SAVE_SECONDS_PER_BYTE

    def run(self, token: int) -> None:
        live = self.live
        if self.loaded is not None:
            live.catch_up(self.loaded)
            self.loaded = None
        start = time.thread_time() if self.weight > _TIMED_WEIGHT else None
        draft = Draft(live, token, time.time(), self.recalled)
        for job in self.jobs:
            try:
                job.result, job.error = job.apply(draft), None
            except BitspikeError as error:
                job.error = error
        if start is not None:
            self.seconds = time.thread_time() - start
            live.pace = self.seconds / self.weight
        self.write = draft.finish()
        live.weigh()

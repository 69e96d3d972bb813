"""What can be asked of one stream. A command may be applied again, to a fresh draft."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from bitspike.errors import BitspikeError, Gone, InvalidInput
from bitspike.model.batch import Batch
from bitspike.model.config import parse_config
from bitspike.model.scores import Scores
from bitspike.model.stream import Stream
from bitspike.packing import unpack
from bitspike.service.draft import Draft
from bitspike.service.history import RetainedRows
from bitspike.service.kinds import BY_HAND
from bitspike.service.limits import MAX_VALUES
from bitspike.service.names import no_such_stream
from bitspike.service.summary import StreamDetail, active_at, detail_of
from bitspike.shards.catalogue import View
from bitspike.shards.entries import unseal_entry
from bitspike.shards.head import config_of
from bitspike_core.table.figures import ROWS, TIMESTAMP

BASE_WEIGHT = 50
"""Any command costs about as much as this many values."""


def first_retained_row(view: View) -> int:
    """Every field has a place in every row that is read, however few rows hold it."""
    history = min(config_of(view.head.config).history, MAX_VALUES // (len(view.head.fields) or 1))
    return int(view.figures[ROWS]) - history


@dataclass(slots=True)
class Command:
    name: str

    may_erase: ClassVar[bool] = False
    copies_stream: ClassVar[bool] = False
    """Whether it needs the stored snapshot and receipts as they are."""

    @property
    def weight(self) -> int:
        return BASE_WEIGHT

    def needs_model(self, view: View) -> bool:
        return True

    def first_row_needed(self, view: View) -> int | None:
        return None

    def apply(self, draft: Draft) -> Any:
        raise NotImplementedError


@dataclass(slots=True)
class _WithoutModel(Command):
    def needs_model(self, view: View) -> bool:
        return False


@dataclass(slots=True)
class Score(Command):
    batch: Batch

    @property
    def weight(self) -> int:
        return BASE_WEIGHT + self.batch.size * len(self.batch.columns)

    def apply(self, draft: Draft) -> Any:
        return draft.score(draft.open().copy(), self.batch, pairs=True)[1]


@dataclass(slots=True)
class Observe(Score):
    key: str | None
    digest: bytes

    def apply(self, draft: Draft) -> Scores | dict[str, Any]:
        if self.key is not None and (recalled := draft.recalled.get(self.key)) is not None:
            if recalled.digest != self.digest:
                raise InvalidInput("this Idempotency-Key was used before, for a different request")
            reply = recalled.reply or (recalled.entry and unseal_entry(recalled.entry).reply)
            if not reply:
                raise Gone("these rows were counted before, but their results are no longer kept")
            return dict(unpack(reply))
        if is_new := draft.head is None:
            draft.create(draft.resources.default_config, {}, None, BY_HAND)
        try:
            return draft.learn(self.batch, True, self.key, self.digest)
        except BitspikeError:
            if is_new:
                draft.cancel_creation()
            raise


@dataclass(slots=True)
class Configure(Command):
    options: Mapping[str, Any]
    merge: bool

    def apply(self, draft: Draft) -> tuple[bool, StreamDetail]:
        default = draft.resources.default_config.model_dump(exclude_unset=True)
        base = config_of(draft.open_head().config).model_dump() if self.merge else default
        options = base | dict(self.options)
        if self.merge and not self.may_erase and isinstance(options["fields"], dict):
            options["fields"] = base["fields"] | options["fields"]
        config, head = parse_config(options), draft.head
        if head is None:
            draft.create(config, {}, None, BY_HAND)
        elif self.may_erase:
            Stream(config)  # A config that it refuses must erase nothing.
            draft.delete("reset")
            draft.create(config, head.labels, head.source, BY_HAND)
        else:
            is_redeclared = config.fields != draft.open().config.fields
            draft.reconfigure(config)
            head.basis = BY_HAND if is_redeclared else head.basis
        return head is None, detail_of(draft.view(), draft.open(), draft.now)


@dataclass(slots=True)
class Reset(Configure):
    may_erase = True

    def needs_model(self, view: View) -> bool:
        return False


@dataclass(slots=True)
class Describe(Command):
    def apply(self, draft: Draft) -> StreamDetail:
        return detail_of(draft.view(), draft.open(), draft.now)


@dataclass(slots=True)
class Ask(Command):
    question: Callable[[Stream], Any]

    def apply(self, draft: Draft) -> Any:
        return self.question(draft.open())


@dataclass(slots=True)
class ReadRows(_WithoutModel):
    limit: int | None
    since_row: int

    def first_row_needed(self, view: View) -> int:
        latest = int(view.figures[ROWS]) - self.limit if self.limit else 0
        return max(first_retained_row(view), self.since_row, latest)

    def apply(self, draft: Draft) -> RetainedRows:
        first, n = self.first_row_needed(draft.view()), int(draft.figures[ROWS])
        return RetainedRows(draft.kept.entries, [*draft.recent], first, n)


@dataclass(slots=True)
class Delete(_WithoutModel):
    may_erase = True

    def apply(self, draft: Draft) -> None:
        if draft.head is None or draft.head.name not in (self.name, ""):
            raise no_such_stream(self.name)
        draft.delete("deleted")


@dataclass(slots=True)
class EndSeries(_WithoutModel):
    def apply(self, draft: Draft) -> None:
        if draft.head is not None:
            n, latest = int(draft.figures[ROWS]), draft.figures.item(TIMESTAMP)
            draft.record_events(draft.watch.close(n, latest if latest == latest else None, "stale"))


@dataclass(slots=True)
class _IfIdle(_WithoutModel):
    since: float
    """Nothing is done to a stream that has had a row after this."""

    def apply(self, draft: Draft) -> None:
        if draft.head is not None and active_at(draft.view()) <= self.since:
            self.act(draft)

    def act(self, draft: Draft) -> None:
        raise NotImplementedError


@dataclass(slots=True)
class Expire(_IfIdle):
    may_erase = True

    def act(self, draft: Draft) -> None:
        draft.delete("expired")


@dataclass(slots=True)
class CloseIdle(_IfIdle):
    def act(self, draft: Draft) -> None:
        draft.record_events(draft.watch.close(int(draft.figures[ROWS]), draft.now, "idle"))


@dataclass(slots=True)
class OpenSilence(_IfIdle):
    def act(self, draft: Draft) -> None:
        n, seconds = int(draft.figures[ROWS]), draft.now - active_at(draft.view())
        draft.record_events(draft.watch.open_silence(n, draft.now, seconds))

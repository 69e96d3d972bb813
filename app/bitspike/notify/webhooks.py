"""Groups events into signed webhook messages."""

import hashlib
import logging
import math
from collections import Counter
from http import HTTPStatus
from typing import Any

import msgspec
import orjson
from pydantic import HttpUrl

from bitspike.notify.events import event_of, page_of, rfc3339
from bitspike.notify.outbox import Message, Outbox
from bitspike.notify.settings import Webhook
from bitspike.notify.signing import webhook_headers
from bitspike.notify.slack import slack_body
from bitspike.shards.notices import Notice

MAX_EVENTS = {"webhook": 1000, "slack": 10_000}
"""In one message. A webhook lists them all, and Slack only counts most."""

logger = logging.getLogger("bitspike.notify")


class _Group(msgspec.Struct, tag=1):
    """The tag is the format's version."""

    events: list[dict[str, Any]] = []
    in_message: int = msgspec.field(default=0, name="sealed")
    """How many of them make the message that is being tried; its id and body no longer change."""
    last_sent: float = 0.0
    counts_only: bool = False
    """Slack called the message invalid, so it must not be sent again as it was."""


class WebhookOutbox(Outbox):
    def __init__(self, destination: Webhook, public_url: HttpUrl | None, state: bytes) -> None:
        self._destination = destination
        self._public_url = public_url
        self._group = msgspec.msgpack.decode(state, type=_Group) if state else _Group()

    def state(self) -> bytes:
        return msgspec.msgpack.encode(self._group)

    def room(self) -> int:
        group = self._group
        return 0 if group.in_message else MAX_EVENTS[self._destination.type] - len(group.events)

    def take(self, notice: Notice, now: float) -> None:
        # A message that only says what someone has just done would be one more interruption.
        if self._destination.wants(notice) and not notice.kind.endswith("acknowledged"):
            url = page_of(self._public_url, notice)
            self._group.events.append({**event_of(notice), "url": url})

    def due(self) -> float:
        group, destination = self._group, self._destination
        if not group.events:
            return math.inf
        if self.room() <= 0:
            return 0.0
        first: float = group.events[0]["at"]
        return max(first + destination.group_wait, group.last_sent + destination.group_interval)

    def message(self, now: float) -> Message:
        group = self._group
        group.in_message = group.in_message or len(group.events)
        events = group.events[: group.in_message]
        is_slack = self._destination.type == "slack"
        body = orjson.dumps(slack_body(events, group.counts_only) if is_slack else _body(events))
        digest = hashlib.sha256(orjson.dumps([event["id"] for event in events])).hexdigest()
        secrets = [secret.get_secret_value() for secret in self._destination.secrets]
        return Message(body, webhook_headers(f"msg_{digest[:32]}", body, secrets, now))

    def answered(self, status: int, now: float, reply: bytes = b"") -> bool:
        group = self._group
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and group.in_message > 1:
            group.in_message //= 2
            return True
        if status == HTTPStatus.BAD_REQUEST and self._destination.type == "slack":
            if not group.counts_only:
                group.counts_only = True
                return True
            ids = ", ".join(event["id"] for event in group.events[: group.in_message])
            logger.error("%s will not be told of these events: %s", self._destination.name, ids)
        elif not 200 <= status < 300:
            return False
        del group.events[: group.in_message]
        group.counts_only = False
        group.in_message, group.last_sent = min(group.in_message, len(group.events)), now
        return True


def _body(events: list[dict[str, Any]]) -> dict[str, Any]:
    counts = Counter(event["kind"] for event in events)
    totals = {kind: counts[kind] for kind in ("opened", "escalated", "resolved")}
    return {
        "type": "incidents.changed",
        "timestamp": rfc3339(events[0]["at"]),
        "data": {**totals, "events": events},
    }

"""Carries the feed's events to one destination, at least once each, from one worker at a time."""

import asyncio
import logging
import math
import random
import re
import time
from collections.abc import Callable
from http import HTTPStatus

import httpx

from bitspike.client.retry_after import seconds_to_wait
from bitspike.notify.outbox import Message, Outbox
from bitspike.notify.settings import Alertmanager, Webhook
from bitspike.notify.slack import is_channel_closed
from bitspike.protocols.tally import Tally
from bitspike.service.service import Service

ATTEMPTS = "notification_attempts"
"""In the tally, followed by the destination and the outcome."""

_TIMEOUT, _READ_BYTES = 20, 200
_MAX_BACKOFF = 60
_MAX_RETRY_AFTER = 600
_LONGEST_WAIT = 30
_PAUSE = 0.2
"""Between rounds, so that a burst of events costs few checkpoints."""
_SLACK_ERROR = re.compile(rb"[a-z_]{1,64}")

logger = logging.getLogger("bitspike.notify")
# httpx logs each request's URL, and a Slack URL is a secret.
logging.getLogger("httpx").setLevel(logging.WARNING)


class Courier:
    def __init__(
        self,
        service: Service,
        destination: Webhook | Alertmanager,
        open_outbox: Callable[[bytes], Outbox],
        tally: Tally,
    ) -> None:
        self._feed = service.feed
        self._destination = destination
        self._open_outbox = open_outbox
        self._tally = tally
        self._failures = 0
        self._not_before = 0.0

    async def enrol(self) -> tuple[int, bytes]:
        """The stored place. A new destination starts from now, and is not paged for the past."""
        name = self._destination.name
        self._feed.consumers.add(name)
        checkpoint = await self._feed.checkpoint(name)
        if checkpoint is None:
            checkpoint = await self._feed.latest(), b""
            await self._feed.save_checkpoint(name, *checkpoint)
        return checkpoint

    async def run(self) -> None:
        cursor, state = await self.enrol()
        outbox = self._open_outbox(state)

        async def save() -> None:
            await self._feed.save_checkpoint(self._destination.name, cursor, outbox.state())

        async with httpx.AsyncClient(timeout=_TIMEOUT) as http:
            while True:
                delay = min(max(self._due(outbox) - time.time(), 0), _LONGEST_WAIT)
                if outbox.room() <= 0:
                    await asyncio.sleep(delay)
                elif entries := await self._feed.wait(cursor, outbox.room(), delay):
                    for _, notice in entries:
                        outbox.take(notice, time.time())
                    cursor = entries[-1][0]
                    await save()
                if self._due(outbox) <= time.time():
                    message = outbox.message(time.time())
                    # Saved first, so that after a crash the same message is sent again.
                    await save()
                    if await self._attempt(http, outbox, message):
                        await save()
                await asyncio.sleep(_PAUSE)

    def _due(self, outbox: Outbox) -> float:
        return max(outbox.due(), self._not_before)

    async def _attempt(self, http: httpx.AsyncClient, outbox: Outbox, message: Message) -> bool:
        destination = self._destination
        headers = httpx.Headers({"content-type": "application/json", "user-agent": "bitspike"})
        headers.update({key: each.get_secret_value() for key, each in destination.headers.items()})
        headers.update(message.headers)
        try:
            # Streamed, so that a reply of any size costs nothing.
            url = destination.address + message.path
            request = http.stream(message.method, url, content=message.body, headers=headers)
            async with asyncio.timeout(_TIMEOUT), request as reply:
                is_slack_error = destination.type == "slack" and reply.is_client_error
                is_read = is_slack_error or destination.type == "alertmanager"
                body = await anext(reply.aiter_bytes(_READ_BYTES), b"") if is_read else b""
        except (httpx.HTTPError, TimeoutError) as error:
            self._record(type(error).__name__)
            self._back_off(0)
            return False
        cause = _slack_error(body) if is_slack_error else ""
        self._record(None if reply.is_success else f"HTTP {reply.status_code} {cause}".strip())
        if is_slack_error and is_channel_closed(reply.status_code, cause):
            logger.error("%s takes no messages: its events wait until it does", destination.name)
            self._back_off(_MAX_RETRY_AFTER)
            return False
        if outbox.answered(reply.status_code, time.time(), body):
            self._failures = 0
            return True
        self._back_off(seconds_to_wait(reply.headers))
        if reply.status_code == HTTPStatus.GONE:
            logger.error("%s is gone: nothing more is sent until a restart", destination.name)
            self._not_before = math.inf
        return False

    def _record(self, failure: str | None) -> None:
        name = self._destination.name
        self._tally.add((ATTEMPTS, name, "failed" if failure else "delivered"))
        if failure:
            logger.warning("could not notify %s: %s", name, failure)

    def _back_off(self, at_least: float) -> None:
        delay = min(2 ** min(self._failures, 16), _MAX_BACKOFF) * random.uniform(0.5, 1)
        self._failures += 1
        self._not_before = time.time() + min(max(delay, at_least), _MAX_RETRY_AFTER)


def _slack_error(body: bytes) -> str:
    """A word such as `no_service`. Any other body may repeat the secret URL, and is not logged."""
    word = _SLACK_ERROR.fullmatch(body.strip())
    return word[0].decode() if word else ""

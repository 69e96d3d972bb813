"""What a destination has yet to be told."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from bitspike.shards.notices import Notice


class Message(NamedTuple):
    body: bytes
    headers: dict[str, str]
    method: str = "POST"
    path: str = ""
    """Follows the destination's address."""


class Outbox(ABC):
    """Turns events into messages. It has no clock and does no I/O: a courier drives it."""

    @abstractmethod
    def state(self) -> bytes:
        """Stored with the place in the feed, so that another worker can carry on."""

    @abstractmethod
    def room(self) -> int:
        """How many more events it can take now."""

    @abstractmethod
    def take(self, notice: Notice, now: float) -> None: ...

    @abstractmethod
    def due(self) -> float:
        """When the next message should go; infinity if there is none."""

    @abstractmethod
    def message(self, now: float) -> Message: ...

    @abstractmethod
    def answered(self, status: int, now: float, reply: bytes = b"") -> bool:
        """Take in the reply to the last message. False asks for it to be tried again later."""

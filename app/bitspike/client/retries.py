"""Repeating an HTTP request whose failure may pass."""

import random
from collections.abc import Callable
from time import sleep
from typing import TypeVar

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
)

from bitspike.errors import Unavailable

Result = TypeVar("Result")

_LONGEST_BACKOFF = 30


class PassingFailure(Unavailable):
    """Raised by an attempt that is safe to repeat. `asked` is its Retry-After, in seconds."""

    def __init__(self, detail: str, asked: float = 0) -> None:
        super().__init__(detail)
        self.asked = asked


def with_retries(
    attempt: Callable[[], Result], retries: int, first_pause: float, longest_pause: float
) -> Result:
    """Pauses double, with jitter, or last as long as the server asks."""
    backoff = wait_exponential(first_pause, max=_LONGEST_BACKOFF)

    def pause(state: RetryCallState) -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "asked", 0.0)
        return min(max(backoff(state) * random.uniform(0.5, 1), asked), longest_pause)

    retrying = Retrying(
        sleep=sleep,
        retry=retry_if_exception_type(PassingFailure),
        stop=stop_after_attempt(1 + retries),
        wait=pause,
        reraise=True,
    )
    try:
        return retrying(attempt)
    except PassingFailure as failure:
        raise Unavailable(failure.detail) from failure.__cause__

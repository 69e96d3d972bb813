"""Incidents, and the events in their lives."""

from typing import Literal

from msgspec import Struct

Severity = Literal["warning", "critical"]
SEVERITIES: tuple[Severity | None, ...] = (None, "warning", "critical")


LIMIT_VIEW = "limit"
"""The view of a cause that is a number heading for a limit."""


class Cause(Struct, frozen=True):
    """A field, the view in which it was rare, and how rare, in bits."""

    field: str
    view: str
    bits: float


class Incident(Struct, frozen=True, kw_only=True):
    """One problem in one stream. It describes the row that opened it, or that escalated it.

    >>> [event] = Stream().observe([10, 11, 12] * 100 + [500]).events
    >>> event.incident.severity, event.incident.observed
    ('critical', 500.0)
    """

    id: int
    """Counts from 1 within the stream."""
    state: Literal["open", "resolved"] = "open"
    severity: Severity
    explanation: str
    opened_row: int
    """Counts from 0 at the stream's start."""
    opened_at: float | None
    """The row's timestamp, if it had one."""
    resolved_row: int | None = None
    resolved_at: float | None = None
    resolution: str | None = None
    """`recovered`, `new_normal`, `superseded`, or why it was closed from outside."""
    score: float = 0.0
    field: str | None = None
    observed: float | str | None = None
    expected: float | None = None
    low: float | None = None
    high: float | None = None
    causes: tuple[Cause, ...] = ()
    row: int | None = None
    """The row that the explanation and figures are of."""
    at: float | None = None
    """Its timestamp, if it had one."""


class Event(Struct, frozen=True):
    kind: Literal["opened", "escalated", "resolved"]
    incident: Incident
    """As it stood just after the event."""

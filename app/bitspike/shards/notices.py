"""The feed's events: what became of an incident, or of a situation."""

from typing import Literal, TypeAlias

from msgspec import Struct

from bitspike.shards.incidents import IncidentNotice
from bitspike.shards.records import Unsealer
from bitspike.shards.situations import Situation

Kind = Literal["opened", "escalated", "reminder", "acknowledged", "unacknowledged", "resolved"]


class SituationNotice(Struct, frozen=True):
    id: str
    kind: Kind
    at: float
    situation: Situation


Notice: TypeAlias = IncidentNotice | SituationNotice


class _Either(Struct):
    """Stored incidents' notices have no tag to be told apart by."""

    id: str | None = None


_unseal_either = Unsealer(_Either, "an event")
_unseal_of_incident = Unsealer(IncidentNotice, "an event")
_unseal_of_situation = Unsealer(SituationNotice, "an event")


def unseal_notice(sealed: bytes) -> Notice:
    is_of_incident = _unseal_either(sealed).id is None
    return _unseal_of_incident(sealed) if is_of_incident else _unseal_of_situation(sealed)

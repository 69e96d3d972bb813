"""What a record of the journal says."""

from functools import cached_property

import numpy as np
from msgspec import Struct, field

from bitspike.shards.head import Head
from bitspike.shards.incidents import IncidentNotice, IncidentRecord
from bitspike.shards.records import Unsealer, seal
from bitspike.store.contract import Write
from bitspike_core.arrays import Floats, Ints
from bitspike_core.table.codec import pack_block, unpack_blocks
from bitspike_core.table.figures import FIGURES, ROWS


class Scored(Struct, array_like=True, dict=True):
    """New rows of many streams, all of one size, and those streams' figures after them."""

    ids: bytes
    figures: bytes
    size: int
    rows: bytes

    @classmethod
    def of(cls, ids: Ints, counts: Ints, figures: Floats, rows: Floats) -> "Scored":
        # The figures before ROWS are for the packer alone to change.
        counted = np.column_stack([counts, figures[:, ROWS:]])
        scored = cls(ids.tobytes(), pack_block(counted), rows.shape[1], pack_block(rows))
        scored.unpacked = ids, counted, rows
        return scored

    @cached_property
    def unpacked(self) -> tuple[Ints, Floats, Floats]:
        """The ids; each one's count of rows, and its figures from ROWS on; and the rows."""
        ids = np.frombuffer(self.ids, np.int64)
        counted = unpack_blocks(self.figures, len(ids), 1 + FIGURES - ROWS)
        return ids, counted, unpack_blocks(self.rows, int(counted[:, 0].sum()), self.size)


class Alarm(Struct, array_like=True, gc=False):
    """The members of a head that scored rows changed."""

    id: int
    incident: IncidentRecord | None
    opened: int


class Skips(Struct, array_like=True, gc=False):
    """The members of a head that skipped samples changed."""

    id: int
    skipped: tuple[tuple[str, int], ...]
    at: float


class Packed(Struct, array_like=True, gc=False):
    """Streams whose heads and rows, as of a position, are now stored behind the journal."""

    position: int
    ids: bytes
    figures: bytes
    """Each one's PACKED and PACKED_BITS, as doubles."""


class Change(Struct, array_like=True, gc=False):
    """Applied in this order. Applying records again, from any one on, ends in the same state."""

    deleted: list[int] = []
    heads: list[Head] = []
    """Whole, and with all their rows in their entries."""
    scored: list[Scored] = []
    alarms: list[Alarm] = []
    skips: list[Skips] = []
    unfinished: dict[int, bytes] = {}
    packed: Packed | None = None
    notices: list[IncidentNotice] = []
    """This and the next two are only for weighing situations, as `scored` also is."""
    drafted: list[Scored] = []
    """Series' rows that went straight to their entries."""
    signs: bytes = b""
    """Of streams that are not series."""

    @property
    def has_evidence(self) -> bool:
        return bool(self.scored or self.notices or self.drafted or self.signs or self.deleted)


unseal_change = Unsealer(Change, "a record of the journal")


class ChangeWrite(Write):
    """It keeps its change, so that its own worker need not read that back from the record."""

    change: Change = field(default_factory=Change)

    def tell(self, notices: list[IncidentNotice]) -> None:
        self.incidents += [notice.record.to_stored() for notice in notices]
        self.events += map(seal, notices)
        self.change.notices += notices

    def close(self) -> "ChangeWrite":
        self.record = seal(self.change)
        return self

    def add(self, other: "ChangeWrite") -> None:
        """Take in a write of other streams' whole heads, so that the two stand or fall as one."""
        self.claims += other.claims
        self.change.deleted += other.change.deleted
        self.change.heads += other.change.heads
        self.change.notices += other.change.notices
        self.change.drafted += other.change.drafted
        self.change.signs += other.change.signs
        for part in ("erased", "snapshots", "entries", "trims", "receipts", "incidents", "events"):
            if items := getattr(other, part):
                getattr(self, part).extend(items)

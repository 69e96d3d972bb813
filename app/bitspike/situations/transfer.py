"""What an export holds of situations, and how an import takes that in."""

import secrets

from msgspec import Struct

from bitspike.service.service import Service
from bitspike.shards.changes import ChangeWrite
from bitspike.shards.claims import Claims, Hold
from bitspike.shards.records import seal
from bitspike.situations import storage
from bitspike.situations.lessons import LESSONS, lesson_of
from bitspike.situations.weigher import Weigher


class Weighed(Struct, tag="weighed"):
    state: bytes
    signs: bytes
    situations: bytes
    """Each of the last two is its whole log, as one entry."""


async def take_out(service: Service) -> Weighed | None:
    home = service.journals[0]
    if (stored := await storage.read_snapshot(home, storage.STATE)) is None:
        return None
    signs, known = storage.SignMirror(home), await storage.SituationMirror(home).current()
    situations = seal([situation for _, situation in known.values()])
    return Weighed(storage.unseal_state(stored), (await signs.current()).tobytes(), situations)


async def put_in(service: Service, weighed: Weighed) -> None:
    """A store that has situations of its own keeps those, and learns only what is usual."""
    home, hold = service.journals[0], Hold()
    hold.claims = Claims(storage.STATE)
    await service.catalogues()
    if await storage.read_snapshot(home, storage.STATE) is None:
        write, progress = ChangeWrite(hold.claims.tobytes()), await storage.read_progress(home)
        progress.append(write, storage.SIGNS, weighed.signs)
        progress.append(write, storage.SITUATIONS, weighed.situations)
        progress.versions = [journal.version for journal in service.journals]
        write.snapshots += [
            (storage.STATE, seal(weighed.state)),
            (storage.PROGRESS, seal(progress)),
        ]
        if await home.commit([write.close()], hold) == [True]:
            return
    lesson = lesson_of(Weigher.restored(weighed.state, service.head_of))
    await service.store.put_document(LESSONS, secrets.token_hex(8), lesson)

"""Making a stream of a whole file, in one write."""

from dataclasses import dataclass

from bitspike.errors import BitspikeError, Conflict
from bitspike.model.config import StreamConfig
from bitspike.model.field_set import FieldSet
from bitspike.model.incidents import Incident
from bitspike.service.commands import Score
from bitspike.service.draft import Draft
from bitspike.service.kinds import BY_HAND
from bitspike.service.limits import check_size
from bitspike.shards.catalogue import View


@dataclass(slots=True)
class FromFile(Score):
    config: StreamConfig
    replace: bool

    may_erase = True

    def needs_model(self, view: View) -> bool:
        return False

    def apply(self, draft: Draft) -> tuple[float, list[Incident]]:
        """When the stream was made, and its incidents."""
        if draft.head is not None:
            if not self.replace:
                raise Conflict(f"there is a stream named {self.name!r}; ?replace=true erases it")
            # Rows that would be refused must erase nothing.
            check_size(self.batch.size, len(self.batch.columns))
            FieldSet(self.config).check(self.batch)
            draft.delete("reset")
        draft.create(self.config, {}, None, BY_HAND)
        try:
            return draft.now, draft.learn(self.batch, pairs=False).incidents
        except BitspikeError:
            draft.cancel_creation()
            raise

"""The config that a series' stream has, given what its source asks for and how it has moved."""

from bitspike.service.arrivals import Basis, Source
from bitspike.service.kinds import BY_HAND, asked_config, basis_for, declares_counter, with_kind
from bitspike.shards.head import Head
from bitspike_core.arrays import Floats
from bitspike_core.table.figures import ROWS
from bitspike_core.table.moves import is_counter, note_moves


def follow(head: Head, source: Source) -> str | None:
    """Notes the source in the head, and returns any config that the stream is to change to.

    A source's config is taken only when it changes, so that one set by hand lasts until then.
    """
    asked, earlier = asked_config(head, source), head.source
    head.source, head.labels = asked, source.labels
    if earlier is None or earlier == asked:
        return None
    is_kind_alone = with_kind(earlier, False) == with_kind(asked, False)
    if is_kind_alone and head.basis == BY_HAND and source.basis < Basis.RULE:
        return None
    head.basis = max(source.basis, head.basis if head.basis < Basis.RULE else 0)
    return with_kind(head.config, declares_counter(asked)) if is_kind_alone else asked


def config_after(
    head: Head, figures: Floats, source: Source, values: Floats, config: str | None = None
) -> str:
    """With the kind that the series has once it has had these values too."""
    figures, config = figures.copy(), config or head.config
    if (basis := int(basis_for(head, source))) == Basis.RULE:
        return config
    note_moves(figures, values)
    asked = declares_counter(head.source or source.config)
    return with_kind(config, is_counter(figures, figures.item(ROWS) + len(values), asked, basis))

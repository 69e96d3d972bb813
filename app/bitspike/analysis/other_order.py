"""A second verdict, for a table whose row order could be read in two ways."""

import msgspec

from bitspike.analysis.sample import Sample


class OtherOrder(msgspec.Struct, frozen=True):
    """The verdict that the rows would get if their order were read the other way."""

    order: str
    """`series` or `shuffled`."""
    dependent: bool
    p_value: float
    option: str
    """Gives that reading. Its opposite confirms the present one."""

    @classmethod
    def of(cls, sample: Sample, dependent: bool, evidence_bits: float) -> "OtherOrder":
        if sample.config.ordered:
            return cls("series", dependent, 2**-evidence_bits, "shuffle=false")
        return cls("shuffled", dependent, 2**-evidence_bits, "shuffle=true")

"""What became of a request's samples: for its sender, the tally and the log."""

import logging
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from bitspike.protocols.assembly import Assembly
from bitspike.protocols.samples import Samples
from bitspike.protocols.tally import Tally
from bitspike.service.arrivals import Ingested, late_problem
from bitspike.service.names import id_of

ACCEPTED, SKIPPED = "samples_accepted", "samples_skipped"
"""In the tally, followed by the protocol and, for skipped samples, the reason."""

_UNSHOWN = ("invalid", "refused", "unsupported")
"""Reasons that no stream shows."""

_logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Outcome:
    skipped: Counter[str] = field(default_factory=Counter)
    problem: str | None = None
    """Why some samples were not taken, if that is the sender's to know. A retry would not help."""
    late: int = 0
    """How many late samples the sender is told of."""
    numbers: int = 0
    histograms: int = 0
    exemplars: int = 0
    """How many of each the request held, less those that the sender is told of."""

    def add_decoded(self, samples: Samples) -> None:
        self.skipped.update(samples.skipped)
        self.problem = self.problem or samples.problem

    def add_written(self, result: Ingested, assemblies: list[Assembly]) -> set[int]:
        """Returns the streams that refused their samples."""
        refused = {id_of(name) for name, _ in result.refused}
        for name, error in result.refused[:1]:
            self.problem = self.problem or f"{name}: {error}"
        self.skipped += result.skipped + Counter(resent=result.resent)
        self.late, self.problem = self.late + result.rejected, self.problem or result.problem
        for each in assemblies:
            if each.skipped and each.id not in refused:
                self.skipped.update(each.skipped)
                self.late += each.rejected
                if each.rejected and not self.problem:
                    self.problem = late_problem(each.source.name, each.rejected)
        return refused

    def count_written(self, samples: Samples) -> None:
        """Which samples were late is not known, so numbers are taken to be first."""
        is_histogram = samples.points["is_histogram"][~samples.rejected]
        written, histograms = max(len(is_histogram) - self.late, 0), np.count_nonzero(is_histogram)
        self.histograms = min(int(histograms), written)
        self.numbers, self.exemplars = written - self.histograms, samples.exemplars


class Accounts:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._logged: set[tuple[str, str]] = set()
        self._overcounted: Counter[str] = Counter()
        """Samples that were accepted, held and later skipped. A total may not fall."""

    def enter(self, protocol: str, count: int, outcome: Outcome) -> None:
        accepted = count - outcome.skipped.total() - self._overcounted[protocol]
        self._overcounted[protocol] = max(-accepted, 0)
        self._tally.add((ACCEPTED, protocol), max(accepted, 0))
        for reason, skipped in outcome.skipped.items():
            self._tally.add((SKIPPED, protocol, reason), skipped)
            if reason in _UNSHOWN and (protocol, reason) not in self._logged:
                self._logged.add((protocol, reason))
                cause = "their values are strings" if reason == "unsupported" else outcome.problem
                _logger.warning(
                    "Samples from %s are being skipped as %s, and /v1/ingest counts them: %s",
                    *(protocol, reason, cause),
                )

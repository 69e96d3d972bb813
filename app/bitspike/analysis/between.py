"""Independence between streams."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from bitspike.analysis.alignment import TimedField, align
from bitspike.analysis.sample import Sample, declared_config
from bitspike.errors import InvalidInput
from bitspike.model.config import StreamConfig
from bitspike.model.relations import Pair, Relations, factor_members
from bitspike.model.stream import Stream
from bitspike_core.arrays import Floats
from bitspike_core.dependence.bets import Bets
from bitspike_core.dependence.selection import discovery_threshold
from bitspike_core.trace import RANK

USUAL_LAG, MOST_LAG = 5, 100
LEAST_SHARED_TIMES = 8


class LaggedPair(Pair, frozen=True):
    """`x` and `y` name streams. The evidence has paid for every lag tried; the rest is at `lag`."""

    x_field: str
    y_field: str
    lag: int
    """In steps. Positive where y follows x."""
    lag_seconds: float
    step_seconds: float


def compare_streams(
    x: Stream,
    y: Stream,
    x_field: str | None = None,
    y_field: str | None = None,
    *,
    max_lag: int = USUAL_LAG,
) -> LaggedPair:
    """Whether a field of one stream moves with a field of another, within `max_lag` steps.

    Their retained rows are aligned on their timestamps. `alpha` is x's. It raises `InvalidInput`
    if a stream has no timestamps, or the two share fewer than eight times.

    >>> x, y, times = Stream(), Stream(), 60.0 * np.arange(200)
    >>> values = np.random.default_rng(0).normal(size=200)
    >>> scores = x.observe(values, times), y.observe(values, times + 120)
    >>> compare_streams(x, y).lag_seconds
    120.0
    """
    first = TimedField.of("x", x.field(x_field).name, x.retained(), declared_config(x))
    second = TimedField.of("y", y.field(y_field).name, y.retained(), declared_config(y))
    return compare_series(first, second, x.config, max_lag)


def compare_series(x: TimedField, y: TimedField, config: StreamConfig, max_lag: int) -> LaggedPair:
    if not 0 <= max_lag <= MOST_LAG:
        raise InvalidInput(f"max_lag must be from 0 to {MOST_LAG}, not {max_lag}")
    batch, step = align(x, y)
    # Draws follow a field's name, so these two names keep two fields called `value` apart.
    config = config.model_copy(update={"fields": {"x": x.config, "y": y.config}, "ordered": True})
    fields, traces = zip(*map(Sample(batch, config).coded, "xy"), strict=True)
    ranks = [trace[RANK] for trace in traces]
    if (shared := np.count_nonzero(~np.isnan(ranks[0] + ranks[1]))) < LEAST_SHARED_TIMES:
        detail = f"{x.stream!r} and {y.stream!r} share {shared} times in their retained rows"
        raise InvalidInput(f"{detail}; comparing them takes {LEAST_SHARED_TIMES}")

    lags = range(-max_lag, max_lag + 1)
    lifetime, recent = np.array([_evidence(_lagged(ranks, lag)) for lag in lags]).T
    # Half the starting wealth goes to no lag.
    log2_prior = -np.log2([4 * max_lag if lag else 2 for lag in lags]) if max_lag else 0
    evidence, recent_evidence = np.logaddexp2.reduce(
        [lifetime + log2_prior, recent + log2_prior], 1
    )
    lag = lags[np.argmax(lifetime + log2_prior)]

    relations = Relations(config)
    for field in fields:
        relations.add_field(field)
    relations.observe(_lagged(traces, lag))
    threshold = -math.log2(config.alpha)
    (pair,) = relations.pairs()
    members: dict[str, Any] = msgspec.structs.asdict(pair) | {
        "x": x.stream,
        "y": y.stream,
        "evidence_bits": float(evidence),
        "dependent": bool(evidence >= threshold),
        "recent_evidence_bits": float(recent_evidence),
        "recently_dependent": bool(recent_evidence >= threshold),
    }
    if config.model != "universal":
        # The best lag was chosen, so its Bayes factor too must pay for the search.
        paid = pair.log2_bayes_factor + float(evidence) - pair.evidence_bits
        members |= factor_members(pair, paid if max_lag else pair.log2_bayes_factor, config)
    return LaggedPair(
        **members,
        x_field=x.field,
        y_field=y.field,
        lag=lag,
        lag_seconds=lag * step,
        step_seconds=step,
    )


def _lagged(lines: Sequence[Floats], lag: int) -> Floats:
    """Each of x's rows beside y's from `lag` rows later."""
    x, y = lines
    rows = max(x.shape[-1] - abs(lag), 0)
    return np.array([x[..., max(-lag, 0) :][..., :rows], y[..., max(lag, 0) :][..., :rows]])


def _evidence(ranks: Floats) -> tuple[float, float]:
    bets = Bets(2)
    bets.observe(ranks)
    return bets.evidence_bits().item(), bets.evidence_bits(recent=True).item()


def ranked(pairs: Sequence[LaggedPair], alpha: float) -> list[LaggedPair]:
    """Those with the most evidence first, with verdicts corrected for their number."""
    lifetime = discovery_threshold(np.array([pair.evidence_bits for pair in pairs]), alpha)
    recent = discovery_threshold(np.array([pair.recent_evidence_bits for pair in pairs]), alpha)
    return [
        msgspec.structs.replace(
            pair,
            dependent=pair.evidence_bits >= lifetime,
            recently_dependent=pair.recent_evidence_bits >= recent,
        )
        for pair in sorted(pairs, key=lambda pair: -pair.evidence_bits)
    ]

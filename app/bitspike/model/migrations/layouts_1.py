"""The layouts of model version 1, whose snapshots held records as bare bytes. Never edit these."""

from bitspike_core.records import layout


def _doubles(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "f8")


def _integers(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "i8")


_GRID = layout(**_doubles("declared seen finest coarser_run escapes step"))
_WINDOW = layout(values=("f8", 64), turns=("u1", 64))
_SIDE = layout(
    **_doubles("per_limit tail_index"),
    peaks=("f8", 3),
    window=_WINDOW,
    records=layout(rows=("f8", 4), values=("f8", 4)),
)
_DETECTOR = layout(
    count="f8",
    size="i8",
    **_doubles("direction min_deviation grain"),
    blocks="i8",
    **_doubles("block_rows block_filled block_time slowness freshness crest crest_peak crest_sum"),
    **_doubles("low high stride home away_until last last_tamed"),
    sums=("f8", 2),
    means=(_WINDOW, 2),
    tuning=layout(
        **_doubles("value_novelty relative_novelty drift_novelty volatility_novelty"),
        **_doubles("value_distance forecast_distance step_distance"),
        **_doubles("novelty_youth distance_youth record_discount slow_trust"),
    ),
    views=(layout(**_doubles("reading shown usual centre"), sides=(_SIDE, 2)), 6),
    schedule=layout(half_hours=("i4", 98), reach=("f4", (98, 4))),
)
_FORECAST = layout(
    count="f8",
    location=("f8", 6),
    scale=("f8", 6),
    frozen="i8",
    **_doubles("origin level spread steady_spread"),
    rows_away="i8",
    majority="f8",
    votes="i8",
    **_doubles("noise last_deviation before_last quick"),
    baseline=("f8", 4),
    baseline_error=("f8", 4),
    season="i8",
    **_doubles("unsettled_until daily residual drift"),
    regression=layout(
        inputs=("f8", 8), coefficients=("f8", 8), products=("f8", (8, 8)), targets=("f8", 8)
    ),
    scratch=("f8", (8, 8)),
    profiles=layout(
        **_integers("period phase"),
        slot=("i8", 3),
        visit_sum=("f8", 3),
        visit_rows=("f8", 3),
        typical=("f4", 1136),
        latest=("f4", 1136),
        recent=("f4", 1024),
        visits=("u1", 1136),
    ),
)
_SERIES = layout(
    **_integers("seed ordered"),
    **_doubles("constant_bits constant_probability time interval"),
    grid=_GRID,
    forecast=_FORECAST,
    mixture=layout(
        size="i8",
        weights=("f8", 6),
        shares=("f8", 6),
        band=("f8", (6, 3)),
        experts=(layout(weights=("f8", 8), shares=("f8", 8), counts=("f4", 256)), 6),
    ),
    detector=_DETECTOR,
)

LAYOUTS = {
    "series": _SERIES,
    "ranker": _SERIES,
    "detector": layout(grid=_GRID, detector=_DETECTOR),
    "memory": layout(
        **_integers("rows labels forgotten_rows forgotten_labels seed is_closed drifts"),
        octave_rows=("i8", 64),
        octave_labels=("i8", 64),
        weights=("f8", 4),
        trust=("f8", 3),
        mean_surge="f8",
        recent=("i2", 512),
    ),
    "pairs": layout(
        rows="i8",
        gain=("f8", 13),
        shares=("f8", (3, 13)),
        log2_wealth=("f8", 3),
        moments=("f8", 5),
        steps=("u2", (2, 4)),
        counts=("f4", 452),
    ),
    "edges": layout(
        fields=("i8", 2),
        growth=("i8", 2),
        rows="i8",
        run="f8",
        rare=("f8", 2),
        below=("u2", (65, 65)),
    ),
}

"""A picture of a run: values in their expected band, bits, scores and incidents."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bitspike.files.outline import Outline
from bitspike_core.arrays import Floats, Ints

MOST_FIELDS = 5
_LARGEST_DRAWN = 1e300
INK, BAND, _BITS = "#1f3a68", "#b9d0f2", "#5b6575"
SEVERITY_COLOURS = {"warning": "#e69500", "critical": "#d62839"}
_STYLE = {
    "text.parse_math": False,
    "font.size": 9,
    "savefig.dpi": 120,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3b0",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0.005,
    "grid.color": "#e9ecf1",
}


@contextmanager
def styled() -> Iterator[None]:
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def save_plot(outline: Outline, title: str, path: Path) -> None:
    with styled():
        draw(outline, title).savefig(path)


def draw(outline: Outline, title: str) -> Figure:
    fields = outline.fields[:MOST_FIELDS]
    heights = [3.2 if len(fields) == 1 else 1.7] * len(fields) + [1.2, 1.2]
    figure = Figure(figsize=(13, sum(heights) + 1), layout="constrained")
    panels = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    x = positions(outline.least.get(("time", ""), np.empty(0)), outline.rows, panels[-1])
    for panel, field in zip(panels, fields, strict=False):
        _draw_field(panel, x, outline, field)
    for panel, kind in zip(panels[-2:], ("bits", "score"), strict=True):
        _draw_series(panel, x, outline, (kind, ""), _BITS)
        panel.set_ylabel(kind)
        peaks = outline.greatest[kind, ""]
        if peaks.max() > 20 * max(np.median(peaks), 10):
            panel.set_yscale("symlog", linthresh=10)
            panel.yaxis.set_major_formatter("{x:g}")
    _draw_incidents(list(panels), x, outline)
    if len(outline.fields) > len(fields):
        title += f" ({len(fields)} of {len(outline.fields)} numeric fields)"
    figure.align_ylabels()
    panels[0].set_title(title, loc="left", fontsize=12, pad=10)
    keys = [Line2D([], [], color=INK, label="value"), Patch(color=BAND, label="expected band")]
    keys += [Patch(color=colour, label=name) for name, colour in SEVERITY_COLOURS.items()]
    panels[0].legend(handles=keys, ncols=4, frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    return figure


def positions(times: Floats, rows: Floats | Ints, panel: Axes) -> Floats:
    """Times, unless some are missing or run well backwards; then row numbers."""
    days = times / 86_400
    span = np.ptp(days) if len(days) else 0
    latest = np.maximum.accumulate(days)
    if span > 0 and (latest - days).max() < span / 100 and 365 < days[0] < days[-1] < 100_000:
        locator = AutoDateLocator(maxticks=14)  # type: ignore[no-untyped-call]
        panel.xaxis.set_major_locator(locator)
        panel.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        panel.set_xlabel("time (UTC)")
        return latest
    panel.set_xlabel("row")
    return rows.astype(float)


def drawable(values: Floats) -> Floats:
    return values.clip(-_LARGEST_DRAWN, _LARGEST_DRAWN)


def _draw_series(
    panel: Axes, x: Floats, outline: Outline, key: tuple[str, str], colour: str
) -> None:
    y = drawable(np.column_stack((outline.least[key], outline.greatest[key])).ravel())
    present = ~np.isnan(y)
    panel.plot(x.repeat(2)[present], y[present], color=colour, linewidth=0.7)


def _draw_field(panel: Axes, x: Floats, outline: Outline, field: str) -> None:
    _draw_series(panel, x, outline, ("value", field), INK)
    low, high = drawable(outline.least["low", field]), drawable(outline.greatest["high", field])
    # The first bands are vast, so the scale is set by the values and the usual band.
    bottom, top = panel.get_ylim()
    if not np.isnan(low).all():
        bottom, top = min(bottom, np.nanquantile(low, 0.1)), max(top, np.nanquantile(high, 0.9))
    panel.fill_between(x, low.clip(bottom, top), high.clip(bottom, top), color=BAND, linewidth=0)
    panel.set_ylim(bottom, top)
    name_panel(panel, field)


def name_panel(panel: Axes, field: str) -> None:
    panel.set_ylabel(field if len(field) <= 24 else field[:23] + "…")


def _draw_incidents(panels: list[Axes], x: Floats, outline: Outline) -> None:
    for severity, colour in SEVERITY_COLOURS.items():
        rows = [
            (incident.opened_row, incident.resolved_row or outline.rows[-1])
            for incident in outline.incidents.values()
            if incident.severity == severity
        ]
        if not rows:
            continue
        starts, ends = np.interp(rows, outline.rows, x).T
        for panel in panels:
            upright = {"transform": panel.get_xaxis_transform(), "color": colour, "zorder": 1.5}
            spans = list(zip(starts, ends - starts, strict=True))
            panel.broken_barh(spans, (0, 1), alpha=0.14, linewidth=0, **upright)  # type: ignore[arg-type]
            panel.vlines(starts, 0, 1, linewidth=0.9, alpha=0.8, **upright)  # type: ignore[arg-type]

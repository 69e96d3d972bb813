"""Pictures of whole series: with a forecast's fan, or with their change points marked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bitspike.files.plot import (
    BAND,
    INK,
    MOST_FIELDS,
    SEVERITY_COLOURS,
    drawable,
    name_panel,
    positions,
    styled,
)
from bitspike.model.batch import Column
from bitspike.model.forecast import Forecast
from bitspike_core.arrays import Floats

FAN_LEVELS = (0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975)
_STEPS_SHOWN_BEFORE, _FEWEST_SHOWN = 5, 100
_LABELS_SHOWN, _CHANGES_NAMED = 5, 24
_MARK = SEVERITY_COLOURS["critical"]


class Mark(NamedTuple):
    row: int
    kind: str


def _panels(fields: int, title: str) -> tuple[Figure, list[Axes]]:
    shown = min(fields, MOST_FIELDS)
    figure = Figure(figsize=(13, 1 + (3.6 if shown == 1 else 2 * shown)), layout="constrained")
    panels = list(figure.subplots(shown, sharex=True, squeeze=False)[:, 0])
    title += f" ({shown} of {fields} fields)" * (shown < fields)
    panels[0].set_title(title, loc="left", fontsize=12, pad=10)
    return figure, panels


def _draw_values(panel: Axes, x: Floats, values: Floats) -> None:
    present = values == values
    panel.plot(x[present], drawable(values[present]), color=INK, linewidth=0.7, label="value")


def save_fans(
    fans: Sequence[tuple[Floats, Forecast]], times: Floats, title: str, path: Path
) -> None:
    """Each field's values, and its forecast at FAN_LEVELS. `times` may be empty."""
    first = fans[0][1]
    steps = len(first.quantiles)
    past = min(max(_STEPS_SHOWN_BEFORE * steps, _FEWEST_SHOWN), len(fans[0][0]))
    times = np.empty(0) if first.timestamps is None else np.append(times[-past:], first.timestamps)
    with styled():
        figure, panels = _panels(len(fans), title)
        x = positions(times, first.first_row + np.arange(-past, steps), panels[-1])
        for panel, (values, forecast) in zip(panels, fans, strict=False):
            _draw_values(panel, x[:past], values[-past:])
            lines = drawable(forecast.quantiles.T)
            panel.plot(x[past:], lines[3], "--", color=INK, linewidth=1.1, label="median")
            for outer, (label, colour) in enumerate(
                (("95%", "#e1ebfa"), ("80%", BAND), ("50%", "#8db2e8"))
            ):
                edges = lines[outer], lines[-1 - outer]
                panel.fill_between(x[past:], *edges, color=colour, linewidth=0, label=label)
            name_panel(panel, forecast.field)
        panels[0].legend(ncols=5, frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
        figure.savefig(path)


def _draw_shares(panel: Axes, x: Floats, labels: list[str | None]) -> None:
    """Of the commonest labels, in a hundred stretches or fewer."""
    starts = np.arange(0, len(labels), max(len(labels) // 100, min(len(labels) // 10, 10), 1))
    column = np.array(labels, object)
    sizes = np.diff(starts, append=len(labels))
    for label, _ in Counter(filter(None, labels)).most_common(_LABELS_SHOWN):
        shares = np.add.reduceat(column == label, starts, dtype=float) / sizes
        panel.step(
            x[np.append(starts, -1)], np.append(shares, shares[-1]), where="post", label=label[:24]
        )
    panel.yaxis.set_major_formatter("{x:.0%}")
    panel.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def save_changes(
    series: Mapping[str, tuple[Column, Sequence[Mark]]], times: Floats, title: str, path: Path
) -> None:
    """Each field's numbers or labels, and its changes. Those with any come first."""
    ranked = sorted(series.items(), key=lambda item: not item[1][1])
    with styled():
        figure, panels = _panels(len(series), title)
        x = positions(times, np.arange(len(ranked[0][1][0])), panels[-1])
        for panel, (field, (column, marks)) in zip(panels, ranked, strict=False):
            if isinstance(column, list):
                _draw_shares(panel, x, column)
            else:
                _draw_values(panel, x, column)
            upright = panel.get_xaxis_transform()
            places = x[[mark.row for mark in marks]]
            panel.vlines(places, 0, 1, transform=upright, color=_MARK, linewidth=0.9)
            named = marks if len(marks) <= _CHANGES_NAMED else ()
            for place, mark in zip(places, named, strict=False):
                panel.annotate(
                    mark.kind,
                    (place, 1),
                    (2, -2),
                    xycoords=upright,
                    textcoords="offset points",
                    color=_MARK,
                    rotation=90,
                    va="top",
                )
            name_panel(panel, field)
        figure.savefig(path)

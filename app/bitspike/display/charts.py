"""Pictures of a few named figures, and of a run of rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from bitspike.display.figures import GREY, INK, PAPER, Picture, picture, shown
from bitspike_core.arrays import Floats

_MOST_ROWS, _MOST_PANELS = 30, 5
_LONGEST_LABEL = 40


def dots_figure(
    names: Sequence[str],
    values: Sequence[float | None],
    axis: str,
    intervals: Sequence[Sequence[float | None] | None] = (),
    scale: str = "linear",
) -> Picture:
    """A dot for each of the first names, on a line across its interval. None is left out."""
    names, dots = names[:_MOST_ROWS], np.array(values[:_MOST_ROWS], float)
    with picture(7, 1 + 0.28 * len(names)) as figure:
        panel = figure.subplots()
        panel.set_xscale(scale)
        for row, ends in enumerate(intervals[:_MOST_ROWS]):
            panel.plot(np.array(ends or (None, None), float), [row, row], color=GREY)
        panel.plot(dots, range(len(names)), "o", color=INK)
        panel.set_yticks(range(len(names)), [shown(name, _LONGEST_LABEL) for name in names])
        panel.set_ylim(max(len(names), 1) - 0.5, -0.5)
        panel.set_xlabel(axis)
        panel.grid(color=PAPER)
        panel.spines[["top", "right"]].set_visible(False)
    return figure


def lines_figure(rows: Sequence[int], lines: Mapping[str, Floats], axis: str) -> Picture:
    """Each line has its name at its end."""
    with picture(9, 3.5) as figure:
        panel = figure.subplots()
        for name, values in lines.items():
            panel.plot(rows, values, color=INK, linewidth=0.8)
            panel.annotate(f" {name}", (rows[-1], values[-1]), color=GREY, va="center")
        panel.set(xlabel="row", ylabel=shown(axis))
    return figure


def run_figure(
    rows: Floats, fields: Mapping[str, Floats], score: Floats, flagged: Floats
) -> Picture:
    """Each field's lines are its values and the two ends of its band."""
    names = list(fields)[:_MOST_PANELS]
    with picture(11, 2 + 1.7 * len(names)) as figure:
        *panels, last = figure.subplots(len(names) + 1, sharex=True, squeeze=False)[:, 0]
        for panel, name in zip(panels, names, strict=True):
            values, low, high = fields[name]
            panel.plot(rows, values, color=INK, linewidth=0.8)
            panel.set_ylim(panel.get_ylim())  # The first bands are far wider than the values.
            panel.fill_between(rows, low, high, color=PAPER)
            panel.set_ylabel(shown(name))
        last.plot(rows, score, color=GREY, linewidth=0.8)
        last.plot(rows[flagged > 0], score[flagged > 0], ".", color="#d62839")
        last.set(xlabel="row", ylabel="score")
    return figure

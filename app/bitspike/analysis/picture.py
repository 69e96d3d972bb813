"""A picture of a table's relationships: the pairs as a grid, and the network."""

import textwrap
import warnings
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.sparse.csgraph import shortest_path

from bitspike.analysis.network import Network
from bitspike.analysis.table import Relationships
from bitspike_core.arrays import Floats

_INK, _PAPER, _GREY = "#1f3a68", "#e8f0fb", "#7c8696"
_LONGEST_NAME = 24
_MOST_FIELDS_WITH_FIGURES = 12
_LAYOUT_STEPS = 300


def save_picture(found: Relationships, title: str, path: Path) -> None:
    with rc_context({"text.parse_math": False, "font.size": 9}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        height = 5.5 + 0.13 * len(found.fields)
        figure = Figure(figsize=(2.1 * height, height), layout="constrained")
        grid, graph = figure.subplots(1, 2)
        _draw_pairs(grid, found)
        _draw_network(graph, found.network)
        figure.suptitle(f"{_shown(title, 80)}: {found.n:,} rows", x=0.01, ha="left", fontsize=12)
        figure.savefig(path, dpi=120)


def _shown(name: str, longest: int = _LONGEST_NAME) -> str:
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    return name if len(name) <= longest else name[: longest - 1] + "…"


def _draw_pairs(panel: Axes, found: Relationships) -> None:
    names = found.fields
    bits = np.full((len(names), len(names)), np.nan)
    for pair in found.pairs:
        if pair.dependent:
            x, y = names.index(pair.x), names.index(pair.y)
            bits[x, y] = bits[y, x] = pair.mutual_information_bits
    most = np.nanmax(bits, initial=0.1)
    image = panel.imshow(bits, cmap="Blues", vmin=-0.15 * most, vmax=most)
    if len(names) > _MOST_FIELDS_WITH_FIGURES:
        panel.figure.colorbar(image, shrink=0.5).ax.set_ylim(0, most)
    else:
        for row, column in np.argwhere(~np.isnan(bits)).tolist():
            value = bits[row, column]
            colour = "white" if value > most / 2 else _INK
            panel.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
    labels = list(map(_shown, names))
    panel.set_xticks(range(len(names)), labels, rotation=55, ha="right", rotation_mode="anchor")
    panel.set_yticks(range(len(names)), labels)
    panel.tick_params(length=0)
    panel.spines[:].set_color("#d5dae2")
    panel.set_title("Mutual information of dependent pairs, in bits a row", loc="left")


def _draw_network(panel: Axes, network: Network) -> None:
    panel.set_axis_off()
    panel.set_title("Network (no arrow where the data cannot settle the direction)", loc="left")
    joined = list(dict.fromkeys(name for edge in network.edges for name in edge))
    if alone := [_shown(name) for name in network.fields if name not in joined]:
        note = textwrap.fill(f"With no edge: {', '.join(alone)}", 80)
        panel.text(0, 0, note, transform=panel.transAxes, va="top", color=_GREY)
    if not joined:
        return
    places = dict(zip(joined, _lay_out(joined, network.edges), strict=True))
    box = {"boxstyle": "round,pad=0.35", "facecolor": _PAPER, "edgecolor": _INK}
    nodes = {
        name: panel.text(x, y, _shown(name), ha="center", va="center", color=_INK, bbox=box)
        for name, (x, y) in places.items()
    }
    for arc in network.arcs:
        strength = max(arc.saving_bits, 0) / max(network.arcs[0].saving_bits, 1)
        arrow = {
            "arrowstyle": "-|>" if arc.directed else "-",
            "color": _INK if arc.directed else _GREY,
            "linewidth": 0.8 + 2 * strength**0.5,
            "mutation_scale": 14,
            "patchA": nodes[arc.parent].get_bbox_patch(),
            "patchB": nodes[arc.child].get_bbox_patch(),
        }
        panel.annotate("", places[arc.child], places[arc.parent], arrowprops=arrow, zorder=1)
    panel.update_datalim(list(places.values()))
    panel.margins(0.12, 0.06)
    panel.autoscale_view()


def _lay_out(names: list[str], edges: list[tuple[str, str]]) -> Floats:
    """Stress majorisation from classical scaling: distances on the page follow the graph's."""
    count = len(names)
    joined = np.zeros((count, count))
    for parent, child in edges:
        joined[names.index(parent), names.index(child)] = 1
    wanted = shortest_path(joined, directed=False)
    wanted[np.isinf(wanted)] = wanted[np.isfinite(wanted)].max() * 0.6 + 1.5
    centring = np.eye(count) - 1 / count
    places: Floats = np.linalg.eigh(centring @ wanted**2 @ centring)[1][:, :2] * wanted.max()
    places += np.random.default_rng(0).normal(0, 0.05, places.shape)
    weights = (1 - np.eye(count)) / wanted.clip(1) ** 2
    for _ in range(_LAYOUT_STEPS):
        apart = places[:, None] - places
        stretch = wanted / np.linalg.norm(apart, axis=2).clip(1e-9)
        pulled = (weights[..., None] * (places + apart * stretch[..., None])).sum(axis=1)
        places = (places + pulled / weights.sum(axis=1, keepdims=True)) / 2
    return places

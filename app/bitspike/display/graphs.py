"""Pictures of relationships: the pairs as a grid, and a forest or a network as a graph."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from scipy.sparse.csgraph import shortest_path

from bitspike.display.figures import GREY, INK, PAPER, Picture, picture, shown
from bitspike_core.arrays import Floats

_MOST_FIELDS_WITH_FIGURES = 12
_LAYOUT_STEPS = 300


class _Link(NamedTuple):
    start: str
    end: str
    strength: float
    directed: bool


def _side(fields: int) -> float:
    return 5.5 + 0.13 * fields


def relationships_figure(found: Any, title: str) -> Picture:
    with picture(2.1 * _side(len(found.fields)), _side(len(found.fields))) as figure:
        grid, graph = figure.subplots(1, 2)
        _draw_pairs(grid, found.fields, found.pairs)
        _draw_network(graph, found.network)
        figure.suptitle(f"{shown(title, 80)}: {found.n:,} rows", x=0.01, ha="left", fontsize=12)
    return figure


def pairs_figure(pairs: Sequence[Any]) -> Picture:
    names = list(dict.fromkeys(name for pair in pairs for name in (pair.x, pair.y)))
    with picture(_side(len(names)), _side(len(names))) as figure:
        _draw_pairs(figure.subplots(), names, pairs)
    return figure


def network_figure(network: Any) -> Picture:
    with picture(_side(len(network.fields)), _side(len(network.fields))) as figure:
        _draw_network(figure.subplots(), network)
    return figure


def forest_figure(forest: Any) -> Picture:
    links = [_Link(own.x, own.y, own.mutual_information_bits, False) for own in forest.pairs]
    with picture(_side(len(links)), _side(len(links))) as figure:
        _draw_graph(figure.subplots(), "Forest" if links else "Forest: no edges", [], links)
    return figure


def _draw_pairs(panel: Axes, names: list[str], pairs: Sequence[Any]) -> None:
    bits = np.full((len(names) or 1, len(names) or 1), np.nan)
    for pair in pairs:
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
            colour = "white" if value > most / 2 else INK
            panel.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
    labels = list(map(shown, names))
    panel.set_xticks(range(len(names)), labels, rotation=55, ha="right", rotation_mode="anchor")
    panel.set_yticks(range(len(names)), labels)
    panel.tick_params(length=0)
    panel.spines[:].set_color("#d5dae2")
    panel.set_title("Mutual information of dependent pairs, in bits a row", loc="left")


def _draw_network(panel: Axes, network: Any) -> None:
    links = [_Link(arc.parent, arc.child, arc.saving_bits, arc.directed) for arc in network.arcs]
    title = "Network (no arrow where the data cannot settle the direction)"
    _draw_graph(panel, title, network.fields, links)


def _draw_graph(panel: Axes, title: str, names: list[str], links: list[_Link]) -> None:
    panel.set_axis_off()
    panel.set_title(title, loc="left")
    edges = [(link.start, link.end) for link in links]
    joined = list(dict.fromkeys(name for edge in edges for name in edge))
    if alone := [shown(name) for name in names if name not in joined]:
        note = textwrap.fill(f"With no edge: {', '.join(alone)}", 80)
        panel.text(0, 0, note, transform=panel.transAxes, va="top", color=GREY)
    if not joined:
        return
    places = dict(zip(joined, _lay_out(joined, edges), strict=True))
    box = {"boxstyle": "round,pad=0.35", "facecolor": PAPER, "edgecolor": INK}
    nodes = {
        name: panel.text(x, y, shown(name), ha="center", va="center", color=INK, bbox=box)
        for name, (x, y) in places.items()
    }
    strongest = max(1e-9, *(link.strength for link in links))
    for link in links:
        arrow = {
            "arrowstyle": "-|>" if link.directed else "-",
            "color": INK if link.directed else GREY,
            "linewidth": 0.8 + 2 * (max(link.strength, 0) / strongest) ** 0.5,
            "mutation_scale": 14,
            "patchA": nodes[link.start].get_bbox_patch(),
            "patchB": nodes[link.end].get_bbox_patch(),
        }
        panel.annotate("", places[link.end], places[link.start], arrowprops=arrow, zorder=1)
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

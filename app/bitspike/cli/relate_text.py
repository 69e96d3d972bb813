"""What `bitspike relate` prints: tables for a person, or DOT for Graphviz."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bitspike.cli.terminal import printable

if TYPE_CHECKING:
    from bitspike.analysis.conditional import Conditional
    from bitspike.analysis.network import Network
    from bitspike.analysis.other_order import OtherOrder
    from bitspike.analysis.table import Relationships

_PAIRS_SHOWN = 30


def aligned(rows: Sequence[Sequence[str]], texts: int) -> list[str]:
    """The first `texts` columns stand to the left, and the numbers after them to the right."""
    from rich.cells import cell_len

    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [row[n] + gap if n < texts else gap + row[n] for n, gap in enumerate(gaps)]
        lines.append("  " + "  ".join(cells))
    return lines


def as_tables(found: "Relationships", every_pair: bool) -> str:
    pairs, forest, network = found.pairs, found.forest, found.network
    dependent = sum(pair.dependent for pair in pairs)
    shown = pairs if every_pair else pairs[:_PAIRS_SHOWN]
    is_papers = pairs[0].p_value is None
    rule = "by the paper's rule" if is_papers else f"at a false discovery rate of {found.alpha:g}"
    lines = [f"Pairs: {dependent:,} of {len(pairs):,} dependent, {rule}"]
    figure = "log2 BF" if is_papers else "p-value"
    heading = ("x", "y", "dependent", figure, "information", "correlation")
    rows = [
        (
            pair.x,
            pair.y,
            ("yes" if pair.dependent else "no") + " *" * bool(pair.other_order),
            f"{pair.log2_bayes_factor:,.1f}" if pair.p_value is None else _chance(pair.p_value),
            f"{pair.mutual_information_bits:.3f}",
            f"{pair.correlation:+.2f}" if pair.correlation else "",
        )
        for pair in shown
    ]
    lines += [line.rstrip() for line in aligned([heading, *rows], 3)]
    if len(shown) < len(pairs):
        lines.append(f"  and {len(pairs) - len(shown):,} more; --all lists them")
    if others := [pair.other_order for pair in pairs if pair.other_order]:
        lines.append(f"  * {_if_otherwise(others[0], f'{len(others):,} of these verdicts')}")

    lengths = f"{forest.joint_bits:,.0f} bits, against {forest.independent_bits:,.0f} with no edges"
    lines += ["", f"Forest: {lengths if forest.edges else 'no edges'}"]
    edges = [
        (pair.x, "--", pair.y, f"{pair.mutual_information_bits:.3f} bits a row")
        for pair in forest.pairs
    ]
    lines += aligned(edges, 3)

    saving = f"saves {network.saving_bits:,.0f} bits; -- marks a direction that is not settled"
    lines += ["", f"Network: {saving if network.edges else 'no edges'}"]
    edges = [
        (arc.parent, "->" if arc.directed else "--", arc.child, f"{arc.saving_bits:,.0f} bits")
        for arc in network.arcs
    ]
    return "\n".join(lines + aligned(edges, 3))


def as_verdict(test: "Conditional") -> str:
    verdict = "dependent" if test.dependent else "not shown to be dependent"
    subject = f"{test.x} and {test.y}, given {', '.join(test.given)}"
    factor = f"log2 Bayes factor {test.log2_bayes_factor:,.1f}"
    figure = factor if test.p_value is None else f"p-value {_chance(test.p_value)}"
    lines = [printable(f"{subject}: {verdict} ({figure})")]
    if test.other_order:
        lines.append(_if_otherwise(test.other_order, "the verdict"))
    return "\n".join(lines)


def _chance(p_value: float) -> str:
    return f"{p_value:.2g}" if p_value >= 1e-99 else "<1e-99"


def _if_otherwise(other: "OtherOrder", what: str) -> str:
    condition = "the rows are a time series" if other.order == "series" else "it means nothing"
    options = "--no-shuffle (or --time) if so" if other.order == "series" else "--shuffle if so"
    opposite = "--shuffle" if other.order == "series" else "--no-shuffle"
    return (
        f"Row order is ambiguous: if {condition}, {what} would be the opposite.\n"
        f"    Pass {options}, and {opposite} if not."
    )


def _quoted(name: str) -> str:
    return '"' + printable(name).replace("\\", "\\\\").replace('"', '\\"') + '"'


def as_dot(network: "Network") -> str:
    nodes = [f"  {_quoted(name)};" for name in network.fields]
    edges = [
        f"  {_quoted(arc.parent)} -> {_quoted(arc.child)} "
        f'[label="{arc.saving_bits:,.0f}"{"" if arc.directed else ", dir=none"}];'
        for arc in network.arcs
    ]
    return "\n".join(
        ["digraph network {", "  node [shape=box, style=rounded];", *nodes, *edges, "}"]
    )

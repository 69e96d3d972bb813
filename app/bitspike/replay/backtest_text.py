"""A backtest's pages, as lines for a person."""

from collections.abc import Iterator

from bitspike.replay.backtest import Backtest, SentPage
from bitspike.replay.wording import duration, moment, span
from bitspike.situations.wording import counted


def lines_of(result: Backtest, timezone: str) -> Iterator[str]:
    """Each destination's pages, or with none the situations; and then the totals."""
    totals = []
    for each in result.destinations:
        severity = "critical" if each.severity == "critical" else "warning or critical"
        yield f"To {each.name} ({severity} {each.of}):"
        yield from _page_lines(each.pages, timezone) if each.pages else ("No pages.", "")
        totals.append(f"{each.name}: {_total(each.total, each.per_day)}")
    if not result.destinations:
        yield from _page_lines(result.pages, timezone)
        totals.append(_total(result.total, result.per_day))
    sizes = [f"{counted(result.samples, 'sample')} of {result.series:,} series"] * bool(
        result.samples
    )
    sizes += [counted(result.rows, "row")] * bool(result.rows)
    if result.first is None or result.last is None:
        yield f"Replayed {' and '.join(sizes)}, with no times."
    else:
        yield f"Replayed {' and '.join(sizes)}, {span(result.first, result.last, timezone)}."
    yield from totals


def _page_lines(pages: list[SentPage], timezone: str) -> Iterator[str]:
    for page in pages:
        when = f"row {(page.row or 0) + 1:,}" if page.at is None else moment(page.at, timezone)
        ending = (page.resolution or "still open").replace("_", " ")
        lasted = "" if page.seconds is None else f" after {duration(page.seconds)}"
        yield f"{when}  {page.severity}, {ending}{lasted}"
        yield f"  {page.summary}"
        # An incident's summary says all that its one suspect would.
        for rank, suspect in enumerate(page.suspects if page.row is None else (), 1):
            yield f"  {rank}. {suspect.explanation}"
        yield ""


def _total(count: int, per_day: float | None) -> str:
    if not count or per_day is None:
        return f"{counted(count, 'page')}."
    return f"{counted(count, 'page')}, {per_day:,.{1 if per_day >= 1 else 2}f} a day."

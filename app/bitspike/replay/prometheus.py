"""A Prometheus-compatible server's raw samples, a window of time after another."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import yaml
from msgspec import Struct

from bitspike.errors import BitspikeError, InvalidInput, TooLarge
from bitspike.replay.matrix import Result, read_matrix
from bitspike.replay.pages import METRIC_TYPES, Page, SeriesNumbers
from bitspike.replay.query_api import QueryApi

EVERYTHING = '{__name__=~".+"}'

_PAGE_SAMPLES = 500_000
"""A hundredth of what Prometheus lets a query load by default."""
_FIRST_SECONDS, _LONGEST_SECONDS = 60, 7200
_SETTLED_SECONDS = 15
"""A scrape's samples have the time of its start, and by default may be stored 10 seconds later."""
_CATCH_UPS = 3


class Selection(NamedTuple):
    selectors: Sequence[str]
    since: float
    until: float | None
    """None to go on to the present, however long that takes."""
    labels: Mapping[str, str]
    """To add where a series lacks them, or to remove if their value is empty."""


class _Matrix(Struct, rename="camel"):
    result_type: str
    result: list[Result] | None = None


class _Metadata(Struct):
    type: str = ""


class _Status(Struct):
    yaml: str


class PrometheusHistory:
    """Making one checks the address, the credentials and the selectors."""

    def __init__(self, api: QueryApi, selection: Selection) -> None:
        self.roster = SeriesNumbers()
        self._api, self._selection = api, selection
        self._selectors = list(dict.fromkeys(selection.selectors)) or [EVERYTHING]
        self._external: dict[str, str | None] = {}
        self._notes: list[str] = []
        self._seconds, self._longest = _FIRST_SECONDS, _LONGEST_SECONDS
        # The first window with any samples may be as full as the last, after many that were empty.
        end = math.floor(selection.until or time.time())
        page, seconds = self._next_page(end - _FIRST_SECONDS, end, SeriesNumbers())
        fitting = 2 * _PAGE_SAMPLES * seconds // max(len(page.times), 1)
        self._longest_unknown = max(fitting, 1)
        self._read_types()
        self._read_config()
        self._external |= {name: text or None for name, text in selection.labels.items()}

    @property
    def notes(self) -> list[str]:
        return [*self._notes, *(f"{self._api.host} warned: {each}" for each in self._api.warnings)]

    def why_empty(self) -> str:
        selectors = " or ".join(self._selectors)
        return f"{self._api.host} has no samples of {selectors} in the span that --since sets"

    def _read_types(self) -> None:
        """Not every server keeps them."""
        with suppress(BitspikeError):
            families = self._api.get("metadata", dict[str, list[_Metadata]], is_optional=True)
            for family, heard in families.items():
                known = (METRIC_TYPES[each.type] for each in heard if each.type in METRIC_TYPES)
                self.roster.types |= {(family, each): None for each in known}

    def _read_config(self) -> None:
        """Remote-write adds the external labels, which Prometheus's own queries do not show."""
        with suppress(BitspikeError, yaml.YAMLError, AttributeError, TypeError):
            text = self._api.get("status/config", _Status, is_optional=True).yaml
            config: dict[str, Any] = yaml.load(text, yaml.BaseLoader)
            external = config.get("global", {}).get("external_labels", {})
            self._external = msgspec.convert(external, dict[str, str | None])
            if added := [name for name in external if name not in self._selection.labels]:
                self._notes.append(f"added Prometheus's external labels: {', '.join(added)}")
            if any("write_relabel_configs" in each for each in config.get("remote_write", ())):
                self._notes.append("Prometheus's write_relabel_configs were not applied")

    def pages(self) -> Iterator[Page]:
        since, until = math.ceil(self._selection.since) - 1, self._selection.until
        start, first = since, None
        for end in self._ends() if until is None else [math.floor(until)]:
            while start < end:
                page, seconds = self._next_page(start, end, self.roster)
                start += seconds
                if len(page.times):
                    fitting = _PAGE_SAMPLES * seconds // len(page.times)
                    first = first or page.times.item(0) - 1
                    page.done = (start - first) / ((until or time.time()) - first)
                    yield page
                else:
                    fitting = self._longest_unknown
                self._seconds = max(min(2 * self._seconds, fitting, self._longest), 1)

    def _ends(self) -> Iterator[int]:
        """The present moves on while the past is replayed."""
        for _ in range(_CATCH_UPS):
            yield math.floor(time.time()) - _SETTLED_SECONDS
        yield math.floor(time.time())

    def _next_page(self, start: int, end: int, roster: SeriesNumbers) -> tuple[Page, int]:
        """The samples after `start`, and for how many seconds: as many as the server allows."""
        while True:
            seconds = min(self._seconds, end - start)
            try:
                return self._page(start, seconds, roster), seconds
            except TooLarge as error:
                if seconds == 1:
                    advice = "ask for fewer series in each --match"
                    raise TooLarge(f"{error} (even for one second of samples; {advice})") from error
                self._seconds = self._longest = seconds // 2

    def _page(self, start: int, seconds: int, roster: SeriesNumbers) -> Page:
        # A range holds its end, and its start too before Prometheus 3, which `read_matrix` drops.
        results, end = [], str(start + seconds)
        for selector in self._selectors:
            query = f"{selector}[{seconds}s]"
            matrix = self._api.get(
                "query", _Matrix, query=query, time=end, partial_response="false"
            )
            if matrix.result_type != "matrix":
                raise InvalidInput(f'{selector!r} is not a selector such as {{job="api"}}')
            results += matrix.result or []
        try:
            return read_matrix(results, roster, self._external, start)
        except (msgspec.DecodeError, ValueError) as error:
            raise InvalidInput(
                f"the samples of {self._api.host} cannot be read: {error}"
            ) from error

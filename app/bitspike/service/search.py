"""What a person types to find streams: words, globs, `label=value`, and Prometheus's selectors."""

import fnmatch
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TypeAlias

import orjson

from bitspike.errors import InvalidInput
from bitspike.service.names import metric_of
from bitspike.service.patterns import METRIC_LABEL, QUOTED, Pattern

Test: TypeAlias = Callable[[str, Mapping[str, str]], bool]
"""Of a stream's whole name, and its labels."""

_OPERATOR = r"=~|!~|!=|="
_TERM = re.compile(
    rf"(?:[^\s{{]*+\s*\{{(?:{QUOTED}|[^{{}}])*+\}}|\s*(?:{_OPERATOR})\s*(?:{QUOTED})|\S)++"
)
_CONDITION = re.compile(rf"""([^\s=!,{{}}"]+)\s*({_OPERATOR})\s*({QUOTED}|[^\s,"'`}}]++)""")
_CONDITIONS = re.compile(rf"(?:{_CONDITION.pattern},?)++")
_SELECTOR = re.compile(r"[^{}]*\{.*\}")
_PRINTED_LABEL = re.compile(r'[{,]([^\s=,{}"]+)="((?:[^"\\]|\\.)*+)"')
_HISTOGRAM_PARTS = ("_bucket", "_count", "_sum")


class Search:
    """A stream must fit `match`, a pattern as for mutes, and every term of `text`."""

    def __init__(self, text: str = "", match: str | None = None) -> None:
        self.key = (text, match)
        self._tests = [_test(term.strip()) for term in _TERM.findall(text)]
        if match:
            self._tests.append(_pattern(match, "match").matches_stream)

    def __bool__(self) -> bool:
        return bool(self._tests)

    def matches_stream(self, name: str, labels: Mapping[str, str]) -> bool:
        for test in self._tests:  # noqa: SIM110 (twice as fast as `all`)
            if not test(name, labels):
                return False
        return True


def _pattern(text: str, parameter: str) -> Pattern:
    try:
        return Pattern(text)
    except ValueError as error:
        raise InvalidInput(str(error), field=parameter) from None


def _test(term: str) -> Test:
    if _CONDITIONS.fullmatch(term):
        return _selector_test(term, f"{{{term}}}")
    if _SELECTOR.fullmatch(term):
        return _selector_test(term, term)
    words = term.casefold()
    if "*" not in words and "?" not in words:
        return lambda name, _: words in name.casefold()
    glob = re.compile(fnmatch.translate(words.replace("[", "[[]")))
    fits = lru_cache(16_384)(lambda text: bool(glob.match(text.casefold())))

    def test(name: str, labels: Mapping[str, str]) -> bool:
        whole, values = name.casefold(), (labels or _printed_labels(name)).values()
        return words in whole or any(map(fits, values)) or bool(glob.match(whole))

    return test


def _selector_test(term: str, selector: str) -> Test:
    """A name that holds the very text is found too, but `up{..}` does not find `backup{..}`."""

    def quoted(condition: re.Match[str]) -> str:
        label, operator, value = condition.groups()
        return condition[0] if re.fullmatch(QUOTED, value) else f"{label}{operator}`{value}`"

    words = term.casefold()
    try:
        pattern = _pattern(_CONDITION.sub(quoted, selector), "search")
    except InvalidInput:
        if "~" in term:
            raise
        return lambda name, _: words in name.casefold()

    as_text = re.compile(rf"(?<![\w.]){re.escape(words)}")

    def test(name: str, labels: Mapping[str, str]) -> bool:
        labels = labels or _printed_labels(name)
        for metric in _known_as(labels.get(METRIC_LABEL, "")):
            if pattern.matches(metric, labels):
                return True
        return words in (whole := name.casefold()) and bool(as_text.search(whole))

    return test


@lru_cache(16_384)
def _known_as(metric: str) -> tuple[str, ...]:
    """`wait:histogram` is made from `wait_bucket` and its like, and `depth:mean` from `depth`."""
    source, _, derivation = metric.rpartition(":")
    if not source:
        return (metric,)
    parts = _HISTOGRAM_PARTS if derivation.endswith("histogram") else ()
    return metric, source, *(source + part for part in parts)


def _printed_labels(name: str) -> dict[str, str]:
    """A stream that was fed rows has no labels, but may be named as a series is."""
    labels = {METRIC_LABEL: metric_of(name)}
    for label, text in _PRINTED_LABEL.findall(name):
        try:
            labels[label] = orjson.loads(f'"{text}"')
        except orjson.JSONDecodeError:
            labels[label] = text
    return labels

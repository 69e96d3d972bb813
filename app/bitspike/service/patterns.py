"""Patterns such as `http_*{job="api",pod!="canary-*"}`, which pick series and streams."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Annotated

from pydantic import GetPydanticSchema
from pydantic_core import core_schema

METRIC_LABEL = "__name__"
"""Every stream that a metric protocol made has this label."""

_CONDITION = re.compile(r'\s*([^\s=!,{}"]+)\s*(!?=)\s*"([^"]*)"\s*,?\s*')
_PATTERN = re.compile(rf"([^{{}}]*)(?:\{{((?:{_CONDITION.pattern})*+)\}})?")
_WILDCARD = re.compile(r"[*?[]")
_REMEMBERED_TEXTS = 16_384


def _glob(text: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(text))


class Pattern:
    """Names and values are shell globs. As in Prometheus, an absent label is an empty one."""

    def __init__(self, text: str) -> None:
        parts = _PATTERN.fullmatch(text)
        if parts is None or not text:
            raise ValueError(f'{text!r} is not a pattern such as http_* or *{{job="api"}}')
        self.name = parts[1].strip() or "*"
        self.conditions = [
            (label, value, operator == "=")
            for label, operator, value in _CONDITION.findall(parts[2] or "")
        ]
        self._name = _glob(self.name)
        self._conditions = [
            (label, _glob(value), wanted) for label, value, wanted in self.conditions
        ]

    def matches(self, name: str, labels: Mapping[str, str]) -> bool:
        return bool(self._name.match(name)) and all(
            bool(value.match(labels.get(label, ""))) == wanted
            for label, value, wanted in self._conditions
        )


class _Globs:
    """Many globs, each with a mask. Only those whose literal start fits a text are tried on it."""

    def __init__(self, masks: Mapping[str, int]) -> None:
        self._by_start: dict[str, list[tuple[re.Pattern[str], int]]] = defaultdict(list)
        for text, mask in masks.items():
            self._by_start[_WILDCARD.split(text)[0]].append((_glob(text), mask))
        self._lengths = set(map(len, self._by_start))
        self.matching = lru_cache(_REMEMBERED_TEXTS)(self._matching)

    def _matching(self, text: str) -> int:
        found = 0
        for start in {text[:length] for length in self._lengths}:
            for glob, mask in self._by_start.get(start, ()):
                if glob.match(text):
                    found |= mask
        return found


class PatternSet:
    """Tells which of many patterns match, at little more than the cost of trying one."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        names: dict[str, int] = defaultdict(int)
        # A pattern may name a label twice, so its conditions are kept apart by their number.
        values: dict[tuple[str, bool, int], dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for index, pattern in enumerate(patterns):
            names[pattern.name] |= 1 << index
            for number, (label, value, wanted) in enumerate(pattern.conditions):
                values[label, wanted, number][value] |= 1 << index
        self._names = _Globs(names)
        self._conditions = [
            (label, wanted, sum(masks.values()), _Globs(masks))
            for (label, wanted, _), masks in values.items()
        ]

    def matching(self, name: str, labels: Mapping[str, str]) -> int:
        """A mask, in which bit i stands for pattern i."""
        found = self._names.matching(name)
        for label, wanted, subject, globs in self._conditions:
            if found & subject:
                matched = globs.matching(labels.get(label, ""))
                found &= ~(subject ^ matched if wanted else matched)
        return found


def any_match(
    patterns: Iterable[Pattern], names: Collection[str], labels: Mapping[str, str]
) -> bool:
    return any(pattern.matches(name, labels) for pattern in patterns for name in names)


PatternSetting = Annotated[
    Pattern,
    GetPydanticSchema(
        lambda _type, _handler: core_schema.no_info_after_validator_function(
            Pattern, core_schema.str_schema()
        )
    ),
]

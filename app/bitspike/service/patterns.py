"""Patterns such as `http_*{job="api",pod!="canary-*"}`, which pick series and streams."""

import fnmatch
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated

from pydantic import GetPydanticSchema
from pydantic_core import core_schema

METRIC_LABEL = "__name__"
"""Every stream that a metric protocol made has this label."""

_CONDITION = re.compile(r'\s*([^\s=!,{}"]+)\s*(!?=)\s*"([^"]*)"\s*,?\s*')
_PATTERN = re.compile(rf"([^{{}}]*)(?:\{{((?:{_CONDITION.pattern})*+)\}})?")


def _glob(text: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(text))


class Pattern:
    """Names and values are shell globs. As in Prometheus, an absent label is an empty one."""

    def __init__(self, text: str) -> None:
        parts = _PATTERN.fullmatch(text)
        if parts is None or not text:
            raise ValueError(f'{text!r} is not a pattern such as http_* or *{{job="api"}}')
        self._name = _glob(parts[1].strip() or "*")
        self._conditions = [
            (label, _glob(value), operator == "=")
            for label, operator, value in _CONDITION.findall(parts[2] or "")
        ]

    def matches(self, name: str, labels: Mapping[str, str]) -> bool:
        return bool(self._name.match(name)) and all(
            bool(value.match(labels.get(label, ""))) == wanted
            for label, value, wanted in self._conditions
        )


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

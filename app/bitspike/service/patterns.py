"""Patterns such as `http_*{job="api",pod!~"canary-.*"}`, which pick series and streams."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import GetPydanticSchema, PlainSerializer
from pydantic_core import SchemaError, SchemaValidator, core_schema

from bitspike.service.names import metric_of

METRIC_LABEL = "__name__"
"""Every stream that a metric protocol made has this label."""
QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`]*+`"""
"""A string as PromQL writes it."""

_LABEL = r'[^\s=!,{}"]+'
# The first has no escapes, so that a value may end in a backslash. The second is PromQL's.
_CONDITIONS = [
    re.compile(rf'\s*({_LABEL})\s*(!?=)\s*("[^"]*")\s*,?\s*'),
    re.compile(rf"\s*({QUOTED}|{_LABEL})\s*(?:(!?=|[=!]~)\s*({QUOTED})\s*,?|,|(?![^}}]))\s*"),
]
_PATTERNS = [re.compile(rf"([^{{}}]*)(?:\{{((?:{each.pattern})*+)\}})?") for each in _CONDITIONS]
_ESCAPE = re.compile(r"""\\([\\"'nrt]|x[0-7][0-9a-fA-F]|u[0-9a-cA-Ce-fE-F][0-9a-fA-F]{3})""")
_WILDCARD = re.compile(r"[*?[\\]")
_REMEMBERED_TEXTS = 16_384


def _unescaped(text: str) -> str:
    """A backslash that starts no escape stays, so `"\\d+"` is the regular expression meant."""
    return _ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), text)


def _unquoted(text: str) -> str:
    return text[1:-1] if text[0] == "`" else _unescaped(text[1:-1])


class _Wanted(NamedTuple):
    """A glob, or a regular expression that must match the whole text."""

    text: str
    is_regex: bool = False

    @property
    def start(self) -> str:
        """What every match begins with."""
        return "" if self.is_regex else _WILDCARD.split(self.text)[0]

    def compile(self) -> Callable[[str], object]:
        if self.is_regex:
            return _regex(self.text)
        # Also the very text, as a stream's name prints it: `[::1]:9100`, or `C:\\new`.
        either = f"{fnmatch.translate(self.text)}|{re.escape(_unescaped(self.text))}\\Z"
        return re.compile(either).match


@lru_cache(2048)
def _regex(text: str) -> Callable[[str], bool]:
    """By pydantic's engine, which like Prometheus's takes linear time, whatever a user types."""
    try:
        SchemaValidator(core_schema.str_schema(pattern=text))
        whole = SchemaValidator(core_schema.str_schema(pattern=f"^(?s:{text})$"))
    except (SchemaError, UnicodeError) as error:
        reason = str(error).rpartition("\n")[2].strip().removeprefix("error: ")
        raise ValueError(f"{text!r:.80} is not a regular expression: {reason}") from None
    return whole.isinstance_python


class _Condition(NamedTuple):
    label: str
    value: _Wanted
    is_positive: bool


def _condition(label: str, operator: str, value: str) -> _Condition:
    if not operator:
        if not re.fullmatch(QUOTED, label):
            raise ValueError(f'{label!r:.80} needs a value, as in job="api"')
        label, operator, value = METRIC_LABEL, "=", label
    label = _unquoted(label) if label[0] == '"' else label
    wanted = _Wanted(_unquoted(value), True) if "~" in operator else _Wanted(value[1:-1])
    return _Condition(label, wanted, operator[0] == "=")


def _value_of(label: str, name: str, labels: Mapping[str, str]) -> str:
    return labels.get(label, name if label == METRIC_LABEL else "")


def without_labels(name: str, labels: Mapping[str, str]) -> str:
    """A stream that has no labels may still have a brace in its name."""
    return metric_of(name) if labels else name


class Pattern:
    """A selector as in Prometheus, in which the name and the values of = and != are shell globs."""

    def __init__(self, text: str) -> None:
        for whole, condition in zip(_PATTERNS, _CONDITIONS, strict=True):
            if text and (parts := whole.fullmatch(text)):
                self.conditions = [_condition(*each) for each in condition.findall(parts[2] or "")]
                break
        else:
            raise ValueError(f'{text!r} is not a pattern such as http_* or *{{job="api"}}')
        self.text, self.name = text, parts[1].strip() or "*"
        self._name = _Wanted(self.name).compile()
        self._conditions = [
            (label, value.compile(), is_positive) for label, value, is_positive in self.conditions
        ]

    def matches(self, name: str, labels: Mapping[str, str]) -> bool:
        """As in Prometheus, an absent label is an empty one."""
        if not self._name(name):
            return False
        for label, fits, is_positive in self._conditions:
            if bool(fits(_value_of(label, name, labels))) != is_positive:
                return False
        return True

    def matches_stream(self, name: str, labels: Mapping[str, str]) -> bool:
        """`name` is the stream's own, which for a series ends with its labels."""
        return name == self.text or self.matches(without_labels(name, labels), labels)


class _Values:
    """Many values, each with a mask. Only those whose literal start fits a text are tried on it."""

    def __init__(self, masks: Mapping[_Wanted, int]) -> None:
        self._by_start: dict[str, list[tuple[Callable[[str], object], int]]] = defaultdict(list)
        for wanted, mask in masks.items():
            self._by_start[wanted.start].append((wanted.compile(), mask))
        self._lengths = set(map(len, self._by_start))
        self.matching = lru_cache(_REMEMBERED_TEXTS)(self._matching)

    def _matching(self, text: str) -> int:
        found = 0
        for start in {text[:length] for length in self._lengths}:
            for fits, mask in self._by_start.get(start, ()):
                if fits(text):
                    found |= mask
        return found


class PatternSet:
    """Tells which of many patterns match, at little more than the cost of trying one."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        names: dict[_Wanted, int] = defaultdict(int)
        # A pattern may name a label twice, so its conditions are kept apart by their number.
        values: dict[tuple[str, bool, int], dict[_Wanted, int]] = {}
        for index, pattern in enumerate(patterns):
            names[_Wanted(pattern.name)] |= 1 << index
            for number, (label, value, wanted) in enumerate(pattern.conditions):
                values.setdefault((label, wanted, number), defaultdict(int))[value] |= 1 << index
        self._names = _Values(names)
        self._conditions = [
            (label, wanted, sum(masks.values()), _Values(masks))
            for (label, wanted, _), masks in values.items()
        ]

    def matching(self, name: str, labels: Mapping[str, str]) -> int:
        """A mask, in which bit i stands for pattern i."""
        found = self._names.matching(name)
        for label, wanted, subject, values in self._conditions:
            if found & subject:
                matched = values.matching(_value_of(label, name, labels))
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
    PlainSerializer(lambda pattern: pattern.text),
]

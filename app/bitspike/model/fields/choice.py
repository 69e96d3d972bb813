"""Which model a field gets."""

from typing import Any

from bitspike.errors import InvalidInput
from bitspike.model.config import FieldConfig, StreamConfig
from bitspike.model.fields.adaptive import AdaptiveField
from bitspike.model.fields.base import Field
from bitspike.model.fields.category import CategoryField
from bitspike.model.fields.universal import UniversalField

_INFERRED = {"real": FieldConfig(type="real"), "category": FieldConfig(type="category")}


def field_config(name: str, kind: str, stream: StreamConfig) -> FieldConfig:
    return stream.fields.get(name) or _INFERRED[kind]


def infer_type(name: str, value: Any, row: int) -> str:
    """The type of an undeclared field, from its first value."""
    if isinstance(value, str | bool):
        return "category"
    if isinstance(value, int | float):
        return "real"
    advice = (
        "declare the field as a vector or geo" if isinstance(value, list) else "ignore the field"
    )
    detail = f"{value!r:.60} is not a number, string or boolean; {advice}"
    raise InvalidInput(detail, row=row, field=name)


def make_field(name: str, kind: str, stream: StreamConfig) -> Field:
    config = field_config(name, kind, stream)
    if kind == "category":
        return CategoryField(name, config, stream)
    if kind in ("vector", "geo", "text"):
        # Only these need scipy, which takes 0.2 s to load.
        from bitspike.model.fields.point import PointField

        return PointField(name, config, stream)
    if stream.model == "universal":
        return UniversalField(name, config, stream)
    return AdaptiveField(name, config, stream)

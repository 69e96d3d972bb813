"""The shapes of requests and errors, for the OpenAPI document.

Rows are decoded and encoded without these models, which would cost more than scoring them.
"""

import dataclasses
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import models_json_schema

from bitspike.files.options import ReadOptions
from bitspike.http.problems import MEDIA_TYPE
from bitspike.model.config import StreamConfig

Value = float | str | bool | list[float] | None

_REFERENCE = "#/components/schemas/{model}"


class Schema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Problem(Schema):
    """An error, as RFC 9457 describes."""

    type: str
    title: str
    status: int
    detail: str
    row: int | None = None
    """Counts from 0 within the request."""
    field: str | None = None
    line: int | None = None
    """Counts from 1 within a file."""


class _Timed(Schema):
    model_config = ConfigDict(extra="forbid")
    timestamps: list[float | str | None] | None = None
    """Unix seconds or RFC 3339, one for each row."""


class Values(_Timed):
    values: list[Value]
    """Of the field `value`."""


class Columns(_Timed):
    columns: dict[str, list[Value]]


class Rows(_Timed):
    rows: list[dict[str, Value]]


def reference(model: type[BaseModel]) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=model.__name__)}


PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"description": description, "content": {MEDIA_TYPE: {"schema": reference(Problem)}}}
    for status, description in [("4XX", "Refused; nothing changed"), ("503", "Try again")]
}

_ROW_EXAMPLES = {
    "values": {"values": [12.1, 11.8, 12.4]},
    "columns": {"columns": {"latency": [12.1, 11.8], "region": ["eu", "us"]}},
    "rows": {"rows": [{"latency": 12.1, "region": "eu"}], "timestamps": ["2025-01-31T09:00:00Z"]},
}
ROWS_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {"oneOf": [reference(model) for model in (Values, Columns, Rows)]},
            "examples": {name: {"value": value} for name, value in _ROW_EXAMPLES.items()},
        },
        "text/csv": {"schema": {"type": "string"}, "example": "latency,region\n12.1,eu\n"},
        "application/x-ndjson": {"schema": {"type": "string"}, "example": '{"latency": 12.1}\n'},
    },
}
FILE_PARAMETERS = [
    {
        "name": option.name,
        "in": "query",
        "description": f"Files only. {option.metadata['help']}",
        "schema": {"type": "string"},
    }
    for option in dataclasses.fields(ReadOptions)
]


def describe_api(app: FastAPI) -> dict[str, Any]:
    """FastAPI's document, with the models of the bodies that routes decode by themselves."""
    if app.openapi_schema is None:
        document = get_openapi(
            title=app.title, version=app.version, summary=app.summary, routes=app.routes
        )
        models = (Problem, Values, Columns, Rows, StreamConfig)
        _, extra = models_json_schema(
            [(model, "validation") for model in models], ref_template=_REFERENCE
        )
        components = document["components"]
        components["schemas"] = extra["$defs"] | components["schemas"]
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        app.openapi_schema = document | {"security": [{}, {"key": []}]}
    return app.openapi_schema

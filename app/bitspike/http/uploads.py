"""A request's rows, from JSON or a file."""

import asyncio
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from typing import Any, Literal, TypeVar

from fastapi import Request

from bitspike.errors import BitspikeError, InvalidInput, NotFound, UnsupportedMedia
from bitspike.files.cells import is_missing_number
from bitspike.files.errors import InvalidFile
from bitspike.files.formats import PARQUET, XLSX
from bitspike.files.options import ReadOptions
from bitspike.files.reader import Table
from bitspike.files.text import GZIP, media_type_of
from bitspike.http.bodies import decompress
from bitspike.http.json_rows import check_before_parsing, decode_rows
from bitspike.http.upload_reading import read_confined, read_upload
from bitspike.model.batch import Batch
from bitspike.model.fields.category import CategoryField
from bitspike.model.stream import Stream
from bitspike.service.service import Service

Result = TypeVar("Result")

_INLINE_BYTES = 1 << 16
_FORMATS: dict[str, Literal["json", "ndjson", "table"] | None] = {
    "application/json": "json",
    "text/json": "json",
    "application/x-ndjson": "ndjson",
    "application/ndjson": "ndjson",
    "application/jsonl": "ndjson",
    "application/x-jsonlines": "ndjson",
    "application/jsonlines": "ndjson",
    "text/csv": "table",
    "application/csv": "table",
    "text/tab-separated-values": "table",
    # What browsers on Windows call a CSV file.
    "application/vnd.ms-excel": "table",
    XLSX: "table",
    PARQUET: "table",
    "application/x-parquet": "table",
    # These say nothing of the format. The last is curl's default.
    "": None,
    "text/plain": None,
    "application/octet-stream": None,
    "application/gzip": None,
    "application/x-gzip": None,
    "application/x-www-form-urlencoded": None,
}
_ARRAY_OF_OBJECTS = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*\{")
_JSON_ROWS = re.compile(rb'\s*\{\s*"(values|columns|rows|timestamps)"\s*:\s*[\[{]')

_logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Upload:
    batch: Batch
    table: Table | None = None
    """For a file: its line numbers, and the role of each column."""
    new_units: dict[str, str] = field(default_factory=dict)
    """Of the fields that had none."""


async def decode_upload(request: Request, body: bytes, stream: str | None = None) -> Upload:
    """A file's columns take their types, spellings and units from `stream`, if it exists."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type.endswith("+json"):
        media_type = "application/json"
    if media_type not in _FORMATS:
        raise UnsupportedMedia(
            "send the rows as the body itself, with the Content-Type application/json, "
            f"application/x-ndjson or text/csv, not {media_type!r:.60}"
        )
    format = _FORMATS[media_type]
    if format == "json" and _ARRAY_OF_OBJECTS.match(body):
        format = "ndjson"
    if format == "json" or (format is None and _JSON_ROWS.match(body)):
        if request.scope["query_string"]:
            _refuse_file_options(request)
        if len(body) <= _INLINE_BYTES:
            return Upload(decode_rows(body))
        return Upload(await _decode_in_thread(request, partial(decode_rows, body)))

    options = ReadOptions.from_query(request.query_params.multi_items())
    known: dict[str, Any] = {}
    if stream is not None:
        try:
            known = await request.app.state.service.read(stream, _known_of)
        except NotFound:
            known = {"config": request.app.state.service.default_config}

    read = partial(_read_file, body, options, known, format == "ndjson")
    table = await _decode_in_thread(request, read)
    if not table.batch.size:
        raise InvalidInput("the file has no rows (curl's -d drops line ends: use --data-binary)")
    settled = {name for name, config in known.get("fields", {}).items() if config.unit}
    units = {name: unit for name, unit in table.report.units.items() if name not in settled}
    return Upload(table.batch, table, units)


def _read_file(body: bytes, options: ReadOptions, known: dict[str, Any], is_json: bool) -> Table:
    content = decompress(body, "gzip") if media_type_of(BytesIO(body)) == GZIP else body
    check_before_parsing(content)
    reading = {"options": options, "is_json": is_json, **known}
    read = read_confined if media_type_of(BytesIO(content)) == PARQUET else read_upload
    try:
        return read(content, reading)
    except InvalidFile as error:
        error.describe(as_query=True)
        raise


async def record_units(service: Service, stream: str, upload: Upload) -> None:
    """Call this once the rows are stored. It raises nothing, or they would be sent again."""

    def with_units(model: Stream) -> dict[str, Any]:
        declared = model.config.model_dump(exclude_defaults=True).get("fields", {})
        for name, unit in upload.new_units.items():
            if name in model.fields:
                declared[name] = {"unit": unit} | declared.get(name, {})
        return {"fields": declared}

    try:
        if upload.new_units:
            await service.configure(stream, await service.read(stream, with_units), merge=True)
    except BitspikeError as error:
        _logger.warning("The units of %r wait for its next upload: %s", stream, error)


def _refuse_file_options(request: Request) -> None:
    if ReadOptions.from_query(request.query_params.multi_items()) != ReadOptions():
        raise InvalidInput(
            'the query\'s options are for files; JSON has "timestamps", '
            'and a stream\'s config has "ignore"'
        )


def _known_of(stream: Stream) -> dict[str, Any]:
    fields, labels = {}, {}
    for name, one in stream.fields.items():
        if isinstance(one, CategoryField):
            learned = one.model.labels
            labels[name] = [learned[at] for at in one.model.counts.argsort(kind="stable").tolist()]
            # Labels like n/a and None alone do not show that later numbers are labels too.
            if all(map(is_missing_number, learned)):
                continue
        fields[name] = one.config
    return {"config": stream.config, "fields": fields, "labels": labels}


async def _decode_in_thread(request: Request, decode: Callable[[], Result]) -> Result:
    """One at a time: decoding takes many times a body's size in memory."""
    async with request.app.state.intake.decoding:
        return await asyncio.to_thread(decode)

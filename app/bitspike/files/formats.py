"""A file of any format as records. The format is told from the content."""

import io
import re
from collections.abc import Iterator
from typing import Any

from bitspike.files.errors import NoTable
from bitspike.files.layout import Layout, find_layout
from bitspike.files.options import ReadOptions
from bitspike.files.records import Records, csv_records, json_records
from bitspike.files.report import Report
from bitspike.files.text import decode, in_blocks, media_type_of

PARQUET = "application/vnd.apache.parquet"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*\{)')


def open_records(
    source: Any, options: ReadOptions, is_json: bool, max_size: int | None
) -> tuple[Report, Layout, Iterator[Records]]:
    kind = media_type_of(source)
    is_workbook = kind in (XLSX, "application/zip")
    if (is_workbook or kind == PARQUET) and not source.seekable():
        source = io.BytesIO(source.read())  # Their index is at the end.
    # The libraries for these two formats are slow to import.
    if kind == PARQUET:
        from bitspike.files.parquet import parquet_records

        layout = Layout(is_typed=True, row_names="__index_level_0__")  # So pandas names them.
        return Report("parquet"), layout, parquet_records(source, max_size)
    if is_workbook:
        from bitspike.files.workbook import sheet_lines

        report, pieces = Report("xlsx"), sheet_lines(source, options.sheet, max_size)
    else:
        encoding, pieces = decode(source, options.encoding)
        report = Report("csv", encoding)
    blocks = in_blocks(pieces, max_size)
    if not (head := next(blocks, "")).strip():
        raise NoTable("the file is empty")
    if not is_workbook and (is_json or _JSON_START.match(head)):
        return Report("ndjson", report.encoding), Layout(is_typed=True), json_records(head, blocks)
    layout = find_layout(head, options.header, "," if is_workbook else options.delimiter)
    report.separator, report.notes = None if is_workbook else layout.separator, layout.notes
    return report, layout, csv_records(head, blocks, layout)

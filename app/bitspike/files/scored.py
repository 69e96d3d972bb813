"""A file's rows with their scores, as CSV."""

import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
import orjson

from bitspike.files.decoder import NUMBER_TYPES
from bitspike.files.reader import Block, naming_lines
from bitspike.files.records import Records
from bitspike.files.report import Report
from bitspike.model.incidents import SEVERITIES
from bitspike.model.scores import Scores
from bitspike.model.stream import Stream

SCORE_COLUMNS = ("bits", "total_bits", "score", "alert")

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@\uff0b\uff0d\uff1d\uff20]")
_SIGNED_NUMBER = re.compile(r"\s*[-+][0-9.,' ]*(?:[eE][-+]?[0-9]+)?[\s%]*")
# A spreadsheet that splits on semicolons or tabs would start a new cell there, so they are quoted.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_PLAIN_FIGURES = str.maketrans("", "", "0123456789.-+:/ eETZ")


def score_blocks(stream: Stream, blocks: Iterable[Block]) -> Iterator[tuple[Block, Scores]]:
    """The model works on one block, outside the GIL, while its neighbours are read and written."""

    def score(block: Block) -> tuple[Block, Scores]:
        with naming_lines(block.records.lines, stream.n):
            return block, stream.observe_batch(block.batch, pairs=False)

    blocks = iter(blocks)
    # Kernels may have to compile for the first, and Ctrl-C interrupts only the main thread.
    yield from map(score, islice(blocks, 1))
    with ThreadPoolExecutor(1) as model:
        pending = None
        for block in blocks:
            finished = pending and pending.result()
            pending = model.submit(score, block)
            if finished:
                yield finished
        if pending:
            yield pending.result()


class ScoredCsv:
    """Gives the header with the first rows, whose columns are then the columns of all."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._names: list[str] | None = None

    def rows(self, records: Records, scores: Scores) -> str:
        header = self.header()
        roles = {column.name: column.role for column in self._report.columns}
        absent = [None] * len(scores)
        columns = []
        for name in self._names or ():
            cells = records.cells.get(name, absent)
            if self._report.format != "csv":
                cells = _json_texts(cells)
            columns.append(_escaped(cells, roles[name] in (*NUMBER_TYPES, "time")))
        return header + "".join(_interleave(columns, _score_cells(scores)))

    def header(self) -> str:
        """Empty once it has been given."""
        if self._names is not None:
            return ""
        self._names = [column.name for column in self._report.columns]
        shown = [self._shown_name(name) for name in self._names]
        return ",".join(map(_escape, [*shown, *SCORE_COLUMNS])) + "\n"

    def left_out(self) -> list[str]:
        """Keys of JSON rows that first appeared after the header was written."""
        return [column.name for column in self._report.columns[len(self._names or ()) :]]

    def _shown_name(self, name: str) -> str:
        if name not in SCORE_COLUMNS:
            return name
        shown = f"input_{name}"
        while shown in (self._names or ()):
            shown = f"input_{shown}"
        self._report.notes.append(f"the column {name} is written as {shown}")
        return shown


def _interleave(columns: list[list[str]], endings: list[str]) -> list[str]:
    """Every piece of the text in order. One join of these beats a join for each row."""
    stride = 2 * len(columns) + 1
    pieces = [","] * (stride * len(endings))
    for position, cells in enumerate([*columns, endings]):
        pieces[2 * position :: stride] = cells
    return pieces


def _score_cells(scores: Scores) -> list[str]:
    """The end of each line. orjson writes floats exactly, and many times faster than `repr`."""
    figures = np.column_stack((scores.bits, scores.running_bits, scores.score))
    text = orjson.dumps(figures, option=orjson.OPT_SERIALIZE_NUMPY)[2:-1] + b",["
    endings = text.decode().replace("],[", ",\n").splitlines(keepends=True)
    codes = scores.alert_codes
    for row in np.flatnonzero(codes).tolist():
        endings[row] = f"{endings[row][:-1]}{SEVERITIES[codes[row]]}\n"
    return endings


def _json_texts(values: list[Any]) -> list[str]:
    if set(map(type, values)) <= {int, float, bool, type(None)}:
        return orjson.dumps(values)[1:-1].decode().replace("null", "").split(",")
    return [
        value if isinstance(value, str) else "" if value is None else _json_text(value)
        for value in values
    ]


def _json_text(value: Any) -> str:
    # orjson reads deeper nesting than it writes.
    try:
        return orjson.dumps(value, default=str).decode()
    except orjson.JSONEncodeError:
        return "(nested too deeply)"


def _escaped(cells: list[str], were_parsed: bool) -> list[str]:
    if were_parsed and not "".join(cells).translate(_PLAIN_FIGURES):
        return cells
    escaped = {cell: _escape(cell) for cell in set(cells)}
    return list(map(escaped.__getitem__, cells))


def _escape(cell: str) -> str:
    """A spreadsheet takes what follows an apostrophe as text."""
    if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        cell = f"'{cell}"
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell

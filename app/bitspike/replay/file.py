"""A file's history: labelled series, which are replayed in order of time, and a lone stream."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO

from bitspike.files.options import ReadOptions
from bitspike.files.reader import Reader, naming_lines
from bitspike.replay.columns import Columns
from bitspike.replay.pages import Page, SeriesNumbers
from bitspike.replay.scratch import Report, ScratchServer
from bitspike.replay.series_lines import has_series_lines, read_series_lines
from bitspike.replay.sorter import Sorter


class FileHistory:
    def __init__(self, source: IO[bytes], options: ReadOptions, stream: str) -> None:
        """`stream` is the name for a table's columns that are not series."""
        self.roster, self.notes = SeriesNumbers(), list[str]()
        self._source, self._options, self._stream = source, options, stream
        self._files = ExitStack()
        self._sorter = Sorter(self._files.enter_context(TemporaryFile()))  # noqa: SIM115

    def close(self) -> None:
        self._files.close()

    def why_empty(self) -> str:
        return "the file has no values"

    async def read(self, scratch: ScratchServer, report: Report) -> None:
        """The lone stream is weighed apart from all series, and so is given its rows at once."""
        source = self._source
        if not source.seekable():
            source = self._files.enter_context(TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self._source, source)
        size = max(source.seek(0, os.SEEK_END), 1)
        if has_series_lines(source):
            for _ in read_series_lines(source, self.roster, self._sorter):
                report(source.tell() / size, self._sorter.count)
            return
        reader, columns = Reader(source, self._options), Columns(self.roster, self._sorter)
        others: dict[str, None] = {}
        for block in reader:
            with naming_lines(block.records.lines):
                if (rows := columns.without_series(block.batch)).columns:
                    await scratch.observe(self._stream, rows)
            others |= dict.fromkeys(rows.columns)
            report(source.tell() / size, self._sorter.count + scratch.rows)
        self.notes += reader.report.notes
        if others and self.roster.series:
            self.notes.append(f"these columns are the stream {self._stream!r}: {', '.join(others)}")

    def pages(self) -> Iterator[Page]:
        return self._sorter.pages()

"""Bytes to text, in blocks of whole lines."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import chardet

from bitspike.errors import TooLarge
from bitspike.files.errors import InvalidFile, NoTable, quote

BLOCK_SIZE = 1 << 20
MAX_LINE_LENGTH = 1 << 22
_JSON_ARRAY = re.compile(r"\ufeff?\s*\[\s*\{")

# What spreadsheets and Windows save text in. Offering rarer encodings only adds wrong guesses.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"%PDF-": "a PDF",
    b"\x89PNG\r\n": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"GIF89a": "a GIF image",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"BZh91AY": "compressed with bzip2",
}


class Text:
    """A file's text, unzipped and decoded, with every line end as a line feed."""

    def __init__(self, source: IO[bytes], encoding: str | None, max_size: int | None) -> None:
        self.next_line = 1
        self._size = 0
        self._max_size = max_size
        with self._reading():
            head, source = _peek(source)
            if head.startswith(b"\x1f\x8b"):
                head, source = _peek(gzip.GzipFile(fileobj=source))
        for start, kind in _NOT_TEXT.items():
            if head.startswith(start):
                raise NoTable(f"this is {kind}; save it as CSV, plain or with gzip")
        self.encoding = encoding or _detect_encoding(head)
        try:
            self._file = io.TextIOWrapper(source, self.encoding, errors="surrogateescape")
        except (LookupError, ValueError) as error:
            raise InvalidFile(f"{quote(self.encoding)} is not a text encoding") from error

    def block(self) -> str:
        """The next lines, each with its line feed. Empty at the end of the file."""
        return self._take(BLOCK_SIZE)

    def line(self) -> str:
        return self._take(0)

    def _take(self, size: int) -> str:
        with self._reading():
            start, rest = self._file.read(size), self._file.readline(MAX_LINE_LENGTH)
            if len(rest) == MAX_LINE_LENGTH and not self._size and _JSON_ARRAY.match(start):
                start, rest = start + rest + self._file.read(self._max_size), ""
        text = start + rest if self._size else (start + rest).removeprefix("\ufeff")
        self._size += len(text)
        if self._max_size is not None and self._size > self._max_size:
            raise TooLarge(f"the file holds more than {self._max_size:,} characters")
        if len(rest) == MAX_LINE_LENGTH:
            line = self.next_line + start.count("\n")
            raise TooLarge(f"line {line} is longer than {MAX_LINE_LENGTH:,} characters")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            line = self.next_line + text.count("\n", 0, error.start)
            raise self._undecodable(line, text) from error
        if text and not text.endswith("\n"):
            text += "\n"
        self.next_line += text.count("\n")
        return text

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InvalidFile(f"the gzip data is damaged or cut short: {error}") from error
        except UnicodeError as error:
            raise self._undecodable(None) from error

    def _undecodable(self, line: int | None, text: str = "") -> InvalidFile:
        other = "cp1252" if self.encoding.startswith("utf") else "utf-8"
        fixes: tuple[tuple[str, str], ...] = ()
        with suppress(UnicodeError):
            if text and "\0" not in text.encode(self.encoding, "surrogateescape").decode(other):
                fixes = (("encoding", other),)
        return InvalidFile(f"the text is not {self.encoding}", line=line, fixes=fixes)


def _detect_encoding(head: bytes) -> str:
    found = chardet.detect(
        head,
        max_bytes=BLOCK_SIZE,
        include_encodings=_ENCODINGS,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    # A file that starts as ASCII may not stay so.
    return (found["encoding"] or "ascii").replace("ascii", "utf-8")


def _peek(source: Any) -> tuple[bytes, IO[bytes]]:
    """A source's first block, and the whole source again. A pipe cannot be rewound."""
    head = source.read(BLOCK_SIZE)
    return head, io.BufferedReader(_Rejoined(head, source))


class _Rejoined(io.RawIOBase):
    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto(buffer)

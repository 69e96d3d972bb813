"""Bytes to text, in blocks of whole lines."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

import chardet

from bitspike.errors import TooLarge
from bitspike.files.errors import InvalidFile, NoTable, quote

GZIP = "application/gzip"
BLOCK_SIZE = 1 << 20
MAX_LINE_LENGTH = 1 << 22

_TELLING_BYTES = 8192
_JSON_ARRAY = re.compile(r"\ufeff?\s*\[\s*\{")
_FORMATS = "save it as CSV, NDJSON, Parquet or .xlsx"

# Left to choose from all that it knows, chardet reads Windows' München as Chinese.
_detect = partial(
    chardet.detect,
    max_bytes=BLOCK_SIZE,
    compat_names=False,
    no_match_encoding="utf-8",
    include_encodings=(
        *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
        *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"),
    ),
)


def media_type_of(source: Any) -> str | None:
    """Of a buffered file or a BytesIO, which is left unread."""
    start = source.peek() if hasattr(source, "peek") else source.getvalue()[:_TELLING_BYTES]
    # With no encoding on offer but ASCII, a short gzip file cannot pass for UTF-16.
    found = _detect(
        start, include_encodings=["ascii"], no_match_encoding=None, empty_input_encoding=None
    )
    return found["mime_type"]


@contextmanager
def unzipped(source: Any) -> Iterator[Any]:
    """What a file holds, be it gzipped or not."""
    try:
        yield gzip.GzipFile(fileobj=source) if media_type_of(source) == GZIP else source
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidFile(f"the gzip data is damaged or cut short: {error}") from error


def decode(source: io.BufferedIOBase, encoding: str | None) -> tuple[str, Iterator[str]]:
    """The encoding, and the text in pieces, with every line end as a line feed."""
    chunks = _chunks(source)
    head = next(chunks, b"")
    found = _detect(head)
    if not found["encoding"] and found["mime_type"] != "application/octet-stream":
        raise NoTable(f"this is {found['mime_type']}; {_FORMATS}")
    # A file that starts as ASCII may not stay so.
    encoding = encoding or (found["encoding"] or "ascii").replace("ascii", "utf-8")
    try:
        "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise InvalidFile(f"{quote(encoding)} is not a text encoding") from error
    return encoding, _decoded(chain([head], chunks), encoding)


def _chunks(source: io.BufferedIOBase) -> Iterator[bytes]:
    with unzipped(source) as content:
        yield from iter(partial(content.read, BLOCK_SIZE), b"")


def _decoded(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    line_ends, line = io.IncrementalNewlineDecoder(None, translate=True), 1
    try:
        for piece in map(line_ends.decode, codecs.iterdecode(chunks, encoding)):
            piece.encode()  # UTF-7 and the like can give half of a character.
            yield piece
            line += piece.count("\n")
    except UnicodeDecodeError as error:
        other = _detect(error.object)["encoding"]
        if not other and b"\0" in error.object:
            raise NoTable(f"this is not text, but perhaps an .xls workbook; {_FORMATS}") from error
        line += error.object.count(b"\n", 0, error.start)
        fixes = (("encoding", other),) if other and other not in (encoding, "ascii") else ()
        raise InvalidFile(f"the text is not {encoding}", line=line, fixes=fixes) from error
    except UnicodeError as error:
        raise InvalidFile(f"the text is not {encoding}") from error


def in_blocks(pieces: Iterable[str], max_size: int | None) -> Iterator[str]:
    """Each block ends in a line feed."""
    text, size, line = "", 0, 1
    for piece in pieces:
        text += piece if size else piece.removeprefix("\ufeff")
        size += len(piece)
        if max_size is not None and size > max_size:
            raise TooLarge(f"the file holds more than {max_size:,} characters")
        if len(text) >= BLOCK_SIZE and "\n" in piece:
            lines, _, text = text.rpartition("\n")
            yield lines + "\n"
            line += lines.count("\n") + 1
        elif len(text) > MAX_LINE_LENGTH + BLOCK_SIZE and not _JSON_ARRAY.match(text):
            line += text.count("\n")
            raise TooLarge(f"line {line} is longer than {MAX_LINE_LENGTH:,} characters")
    if text:
        yield text.removesuffix("\n") + "\n"

"""A Parquet file as records, whose values keep their types as JSON's do."""

from collections.abc import Iterator
from typing import IO, Any

from bitspike.errors import TooLarge
from bitspike.files.errors import InvalidFile, NoTable, reading_as
from bitspike.files.layout import MAX_COLUMNS
from bitspike.files.records import Records

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as error:
    raise NoTable("reading Parquet needs pyarrow: install bitspike[parquet]") from error

_CELLS_AT_ONCE = 1 << 17


def parquet_records(source: IO[bytes], max_size: int | None) -> Iterator[Records]:
    """A row's number serves as its line."""
    with reading_as("Parquet"):
        file = pq.ParquetFile(source, pre_buffer=False)
        names, line, size = file.schema_arrow.names, 1, 0
        if len(names) > MAX_COLUMNS:
            raise TooLarge(f"the table has more than {MAX_COLUMNS:,} columns")
        if len(set(names)) < len(names):
            raise InvalidFile("two columns have one name")
        for batch in file.iter_batches(_CELLS_AT_ONCE // len(names), use_threads=False):
            size += batch.nbytes
            if max_size and size > max_size:
                raise TooLarge(f"the file holds more than {max_size:,} bytes once unpacked")
            cells = dict(zip(names, map(_values, batch.columns), strict=True))
            yield Records(cells, range(line, line + len(batch)))
            line += len(batch)


def _values(column: Any) -> Any:
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
    elif pa.types.is_duration(column.type):
        column = column.cast(pa.int64())
    elif pa.types.is_temporal(column.type):
        column = column.cast(pa.string())
    return column.to_pylist()

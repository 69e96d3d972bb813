import io

import pytest

from bitspike.errors import InvalidInput
from bitspike.files.options import ReadOptions
from bitspike.files.reader import Reader, read_table
from bitspike.model.batch import as_list
from bitspike.model.config import parse_config


def table_of(data, config=None, **options):
    source = io.BytesIO(data.encode() if isinstance(data, str) else data)
    return read_table(Reader(source, ReadOptions(**options), parse_config(config)))


def uploaded(data, options=None, max_rows=None, max_values=None, **known):
    return read_table(Reader(io.BytesIO(data), options, **known), max_rows, max_values)


def read(data, config=None, **options):
    """A file's columns as lists, with its times under `@`."""
    batch = table_of(data, config, **options).batch
    times = {} if batch.timestamps is None else {"@": batch.timestamps}
    return {name: as_list(column) for name, column in (times | batch.columns).items()}


def refusal(data, config=None, **options):
    with pytest.raises(InvalidInput) as caught:
        table_of(data, config, **options)
    return str(caught.value)


def column(*cells, name="a"):
    """A file whose cells can hold commas, beside a column that keeps no row blank."""
    return f"{name}\tkey\n" + "".join(f"{cell}\tk\n" for cell in cells)

"""Stores as a release wrote them, which every later release must open.

`python -m tests.store.saved_format` writes the present format's folder. Once a format is released
its folder never changes: raise the version instead.
"""

import asyncio
import gzip
import json
import tempfile
from importlib.resources import files
from pathlib import Path

import msgspec
import numpy as np

from bitspike.archive.backup import export_store
from bitspike.archive.streams import Archived
from bitspike.model.inputs import to_batch
from bitspike.model.snapshot import MODEL_VERSION
from bitspike.service.mutes import Mute
from bitspike.service.names import id_of
from bitspike.shards.changes import Change
from bitspike.shards.entries import Entry
from bitspike.shards.notices import SituationNotice
from bitspike.shards.records import FORMAT_VERSION
from bitspike.situations.lessons import Lesson
from bitspike.situations.storage import Progress
from bitspike.situations.transfer import Weighed
from bitspike.situations.verdicts import Feedback
from bitspike.situations.weigher import PlainState
from bitspike.store.contract import LAYOUT_VERSION, Record
from bitspike.store.sqlite import FILE_NAME
from bitspike_core.situations.signs import SIGN
from bitspike_core.table.codec import pack_block
from bitspike_core.table.figures import FIGURE_NAMES
from bitspike_core.table.rows import FIELD_PARTS
from tests.stores import worker

FORMATS = Path(__file__).with_name("formats")
PRESENT = FORMATS / f"layout-{LAYOUT_VERSION}-records-{FORMAT_VERSION}-model-{MODEL_VERSION}"
PRESENT_LAYOUT = FORMATS / f"layout-{LAYOUT_VERSION}-records-{FORMAT_VERSION}.json"
MODELS = ("adaptive", "universal")
TYPES = ("real", "integer", "counter", "category", "vector", "geo", "text")


def rows(start, stop):
    numbers = np.arange(start, stop)
    columns = {
        "real": (numbers * 37 % 101) / 10 + 1000 * (numbers == 200),
        "integer": numbers * 7 % 5,
        "counter": numbers * 3 + numbers % 2,
        "category": ["abc"[n * n % 3] for n in numbers],
        "vector": [[n % 3, n % 5] for n in numbers.tolist()],
        "geo": [[n % 7, n % 11] for n in numbers.tolist()],
        "text": [f"GET /{n % 4}" for n in numbers],
    }
    return to_batch(columns, numbers * 60)


async def fill(service):
    """Each stream gets a snapshot, a log after it, and an open incident. Returns its next bits."""
    following = {}
    for model in MODELS:
        fields = {name: {"type": name} for name in TYPES}
        await service.configure(model, {"model": model, "fields": fields, "history": 50})
        await service.observe(model, rows(0, 190))
        await service.configure(model, {"alpha": 0.01}, merge=True)
        await service.observe(model, rows(190, 201))
        following[model] = (await service.score(model, rows(201, 220)))["bits"].tolist()
    await service.mutes.add("other-*", 0, 4e9, "kept")
    return following


def members(kind):
    """A stored type, with the order of its members."""
    if isinstance(kind, tuple):
        return list(map(members, kind))
    if not isinstance(kind, msgspec.Struct):
        return kind
    parts = ("name", "type", "fields", "item_type", "item_types", "types", "value_type", "tag")
    return [type(kind).__name__, *(members(getattr(kind, at)) for at in parts if hasattr(kind, at))]


def stored_layout():
    of_situations = [SituationNotice, PlainState, Progress, Feedback, Lesson, Weighed]
    kinds = [Archived, Change, Entry, Mute, Record, *of_situations]
    records = msgspec.inspect.multi_type_info(kinds)
    tables = (files("bitspike.store") / "schema.sql").read_text().splitlines()
    sample = np.array([[1.5, 0.1 + 0.2, 7, 7], [2.25, np.nan, 9, 9], [-3, 1e300, 11, 11]])
    return {
        "records": members(records),
        "figures": list(FIGURE_NAMES),
        "field parts": list(FIELD_PARTS),
        "a sign": str(SIGN),
        "a block": pack_block(sample).hex(),
        "an id": id_of("up"),
        "tables": " ".join(line.strip() for line in tables if line and not line.startswith("--")),
    }


async def main():
    PRESENT_LAYOUT.write_text(json.dumps(stored_layout()) + "\n")
    PRESENT.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        async with worker(data_dir=folder) as service:
            (PRESENT / "next_bits.json").write_text(json.dumps(await fill(service)) + "\n")
            with gzip.open(PRESENT / "export.gz", "wb") as file:
                await export_store(service.store, file)
        with gzip.open(PRESENT / f"{FILE_NAME}.gz", "wb") as file:
            file.write((Path(folder) / FILE_NAME).read_bytes())


if __name__ == "__main__":
    asyncio.run(main())

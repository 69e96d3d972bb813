"""Everything that a stored stream relies on: its state's layout, and the config's defaults.

`python -m tests.model.stored_form` records it for a new model version.
"""

import json

import numpy as np

from bitspike import Stream
from bitspike.model.config import FieldConfig, StreamConfig
from bitspike.model.snapshot import load_state
from bitspike.packing import describe
from tests.model.saved_streams import CASES, PRESENT, taught

RECORDED = PRESENT / "stored_form.json"


def _lines(value, path):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _lines(member, f"{path}.{key}")
    elif isinstance(value, np.ndarray) and value.dtype.names:
        yield from (f"{path}.{member}" for member in describe(value.dtype))
    elif isinstance(value, np.ndarray):
        yield f"{path} {value.dtype.kind} in {value.ndim} dimensions"
    else:
        yield f"{path} {type(value).__name__}"


def stored_form():
    lines = set()
    for case in CASES:
        state = load_state(taught(*case).snapshot())
        del state["config"]
        for _, kind, learned in state["fields"].pop("fields"):
            lines.update(_lines(learned, "number" if "counter" in learned else kind))
        lines.update(_lines(state, "stream"))
    wide = Stream({"pairs": False})
    wide.observe(dict.fromkeys("abcdefgh", 1.0))
    lines.update(_lines(load_state(wide.snapshot())["fields"]["crowd"], "stream.fields.crowd"))
    defaults = {"stream": StreamConfig().model_dump(), "field": FieldConfig().model_dump()}
    return {"defaults": defaults, "layout": sorted(lines)}


if __name__ == "__main__":
    with RECORDED.open("x") as file:
        file.write(json.dumps(stored_form(), indent=0) + "\n")

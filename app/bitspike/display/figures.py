"""Figures that need no pyplot, and in which names stay text."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

INK, PAPER, GREY = "#1f3a68", "#e8f0fb", "#7c8696"
_LONGEST_NAME = 24


@contextmanager
def _styled() -> Iterator[None]:
    with rc_context({"text.parse_math": False, "font.size": 9}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


class Picture(Figure):
    def save(self, target: Path | io.BytesIO) -> None:
        with _styled():
            self.savefig(target, dpi=120)

    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has been imported."""
        self.save(image := io.BytesIO())
        return image.getvalue()


@contextmanager
def picture(width: float, height: float) -> Iterator[Picture]:
    with _styled():
        yield Picture(figsize=(width, height), layout="constrained")


def shown(name: str, longest: int = _LONGEST_NAME) -> str:
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    return name if len(name) <= longest else name[: longest - 1] + "…"

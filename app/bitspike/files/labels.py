"""Cells to labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from bitspike.files.cells import MISSING_LABELS, tidy
from bitspike.files.errors import quote
from bitspike.model.config import Label
from bitspike.model.fields.text import label_of

_MOST_SPELLINGS = 10_000
_TWO_CAPITALS = re.compile("[A-Z]{2}|APAC|EMEA|LATAM")


class Labels:
    """Reads one column. A word in another letter case is the word that was seen first.

    `learned` are the labels that the stream already has, the commonest last.
    """

    def __init__(
        self, sample: list[str], legal: Sequence[Label] | None, learned: Sequence[str]
    ) -> None:
        listed = set(map(label_of, legal or ()))
        self._known = dict.fromkeys((*learned, *sorted(listed)))
        self._missing = MISSING_LABELS - listed
        codes = {*map(tidy, set(sample)), *learned} - MISSING_LABELS - {"NO"}
        if "NA" in self._known or (codes and all(map(_TWO_CAPITALS.fullmatch, codes))):
            self._missing -= {"NA"}  # Among such codes it is Namibia or North America.
        self.detail = ""

    @cached_property
    def _usual(self) -> dict[str | None, str]:
        return {_word(text): text for text in ("true", "false", *self._known)}

    def __call__(self, cells: list[str]) -> list[str | None]:
        labels = {cell: self._read_one(cell) for cell, _ in Counter(cells).most_common()}
        return list(map(labels.__getitem__, cells))

    def _read_one(self, cell: str) -> str | None:
        text = tidy(cell)
        if text in self._missing:
            return None
        if text not in self._known and (word := _word(text)):
            if len(self._usual) < _MOST_SPELLINGS:
                self._usual.setdefault(word, text)
            if (usual := self._usual.get(word, text)) != text:
                self.detail = self.detail or f"{quote(text)} read as {quote(usual)}"
                text = usual
        return text


def _word(text: str) -> str | None:
    """What a label's spellings share. None where case may carry meaning: Aa, mB, x7Kq, /Path."""
    word = unicodedata.normalize("NFKC", text).removesuffix(".")
    folded = word.casefold()
    is_word = re.sub("[ _-]", "", word).isalpha() and (len(word) > 2 or folded in ("no", "ok"))
    typed_forms = (word.lower(), word.upper(), word.title(), word.capitalize())
    return folded if is_word and word in typed_forms else None

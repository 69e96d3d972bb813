"""What a stream asks of each of its fields."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from bitspike.errors import InvalidInput
from bitspike.model.batch import Column
from bitspike.model.config import FieldConfig, StreamConfig
from bitspike_core.arrays import Floats, State
from bitspike_core.universal.cell_tree import CellTree


class Field(ABC):
    """The model of one field. Its results must not depend on how rows are split into batches."""

    views: ClassVar[tuple[str, ...]]
    """Names for the numbers in a trace's VIEW line."""

    def __init__(self, name: str, config: FieldConfig, stream: StreamConfig) -> None:
        self.name = name
        self.config = config

    @abstractmethod
    def check(self, column: Column) -> Column:
        """The column in the form that `observe` takes. Raises InvalidInput; changes nothing."""

    @abstractmethod
    def observe(self, column: Column, times: Floats, first_row: int, trace: Floats) -> None:
        """Score, then learn, filling every line of `trace` (see `core.trace`). Cannot fail.

        `times` is empty where the batch has no timestamps; `first_row` counts from the stream's
        start, and seeds any random draws together with the field's name.
        """

    @abstractmethod
    def score(self, column: Column, times: Floats, trace: Floats) -> None:
        """Fill a lone field's trace for muted rows: each as the next one, and none learned."""

    @property
    @abstractmethod
    def warm_up(self) -> float:
        """From 0 to 1, where 1 means that the field can alert."""

    @abstractmethod
    def explain(self, value: Any, row_trace: Floats) -> str:
        """A clause on why this value scored high. It may not read what later rows have taught."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """What has been learned, as JSON values."""

    @abstractmethod
    def state(self) -> State:
        """Everything learned. The arrays need not be copies."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Take over a state, in place of whatever has been learned."""

    def configure(self, config: FieldConfig, stream: StreamConfig) -> None:
        """Take new alert settings."""
        self.config = config

    @property
    def cell_capacity(self) -> int:
        """How many different numbers the CELL line can hold."""
        return 0

    def cell_tree(self) -> CellTree | None:
        """How those cells group at each level; None while they are not fixed."""
        return None

    def density(self, points: int) -> dict[str, Any]:
        """The law of the next value, as JSON values."""
        raise InvalidInput(f"a {self.config.type} field has no density", field=self.name)

    def refuse(self, row: int, detail: str) -> InvalidInput:
        return InvalidInput(detail, row=row, field=self.name)

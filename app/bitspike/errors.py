"""Every error that bitspike raises on purpose.

BitspikeError
├── InvalidInput      a bad row, file or request; nothing was changed
│   └── InvalidConfig
├── TooLarge          past a stated limit of size
├── UnsupportedMedia  a content type or encoding that the route does not take
├── Unauthorized      no key, or an unknown one
├── Forbidden         a key or an origin that may not do this
├── NotFound
├── Conflict          contradicts what is stored
├── Gone              applied earlier, but its results are no longer kept
├── Unavailable       the store is down or the queue is full; retry
└── DamagedState      stored state that this version cannot open
"""


class BitspikeError(Exception):
    """The base of every error that bitspike raises. `row` counts from 0 within the request.

    >>> try:
    ...     Stream().entropy("latency")
    ... except BitspikeError as error:
    ...     print(type(error).__name__)
    NotFound
    """

    def __init__(self, detail: str, *, row: int | None = None, field: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.row = row
        self.field = field

    def __str__(self) -> str:
        places = [] if self.row is None else [f"row {self.row}"]
        if self.field is not None:
            places.append(f"field {self.field!r}")
        return f"{', '.join(places)}: {self.detail}" if places else self.detail


class InvalidInput(BitspikeError, ValueError):
    """A row, file or argument was refused, and nothing was changed.

    >>> try:
    ...     Stream({"fields": {"size": {"type": "integer"}}}).observe({"size": [1, 2.5]})
    ... except InvalidInput as error:
    ...     print(error.row, error.field)
    1 size
    """


class InvalidConfig(InvalidInput):
    pass


class TooLarge(BitspikeError):
    pass


class UnsupportedMedia(BitspikeError):
    pass


class Unauthorized(BitspikeError):
    pass


class Forbidden(BitspikeError):
    pass


class NotFound(BitspikeError, LookupError):
    pass


class Conflict(BitspikeError):
    pass


class Gone(BitspikeError):
    pass


class Unavailable(BitspikeError):
    pass


class DamagedState(BitspikeError):
    pass

"""A server's settings. Each can also be given as a variable: BITSPIKE_ and its name in capitals."""

from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import psutil
from pydantic import (
    AfterValidator,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from bitspike.errors import InvalidConfig
from bitspike.model.zones import check_timezone

_PREFIX = "BITSPIKE_"
_MEMORY_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)
"""Where a container finds its own, under version 2 and version 1 of control groups."""


class StoreSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("bitspike-data")
    redis_url: SecretStr | None = None
    redis_replicas: int | None = Field(None, ge=0)
    """How many replicas must hold a write before the reply; by default, all that keep up."""

    @classmethod
    def read(cls, **options: Any) -> Self:
        """Options that are not None, then the environment. No error repeats a value."""
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            setting = f"{first['loc'][0]}: " if first["loc"] else ""
            raise InvalidConfig(setting + first["msg"].removeprefix("Value error, ")) from None


class Settings(StoreSettings):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65_535)
    workers: int = Field(1, ge=1)
    model: Literal["adaptive", "universal"] = "adaptive"
    timezone: Annotated[str, AfterValidator(check_timezone)] = "UTC"
    """These two are for streams whose config names none."""
    api_key: SecretStr | None = None
    """Keys that may read and write, separated by commas."""
    read_key: SecretStr | None = None
    """Keys that may only read."""
    cache_mb: int | None = Field(None, ge=1)
    """Each worker's memory for models, in MiB. By default the workers share half of all."""
    max_streams: int = Field(1_000_000, ge=1)
    expire_after: float | None = Field(None, gt=0, allow_inf_nan=False)
    """Seconds without a row after which a stream is deleted."""
    config: Path | None = None
    """The file of rules for the metric protocols, and of destinations for notifications."""

    @property
    def stream_defaults(self) -> dict[str, Any]:
        return {"model": self.model, "timezone": self.timezone}

    @model_validator(mode="after")
    def _require_keys(self) -> Self:
        if self.read_key is not None and not split_keys(self.api_key):
            raise ValueError(f"a read key needs a write key too: set {_PREFIX}API_KEY")
        if not is_loopback(self.host) and not split_keys(self.api_key):
            raise ValueError(
                f"listening on {self.host!r} lets other machines in, so it needs an API key: "
                f"set {_PREFIX}API_KEY"
            )
        return self

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: object) -> object:
        """Kubernetes sets BITSPIKE_PORT to the address of a Service that is named bitspike."""
        is_link = isinstance(port, str) and port.startswith("tcp://")
        return cls.model_fields["port"].default if is_link else port

    @property
    def cache_bytes(self) -> int:
        memory = psutil.virtual_memory().total
        for path in _MEMORY_LIMITS:
            with suppress(OSError, ValueError):
                memory = min(memory, int(path.read_text()))
        return min(self.cache_mb << 20, memory) if self.cache_mb else memory // 2 // self.workers

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}"

    def to_environment(self) -> dict[str, str]:
        """Variables from which a worker process reads these same settings."""
        return {
            _PREFIX + name.upper(): (
                value.get_secret_value() if isinstance(value, SecretStr) else str(value)
            )
            for name, value in self
            if value is not None
        }


def split_keys(keys: SecretStr | None) -> list[str]:
    given = keys.get_secret_value().split(",") if keys else []
    return [key.strip() for key in given if key.strip()]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

"""Where notifications go. Only the operator's configuration can name a destination."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    Secret,
    SecretStr,
    model_validator,
)

from bitspike.notify.events import Subject, is_of, series_in, severity_in
from bitspike.notify.signing import signing_key
from bitspike.service.patterns import METRIC_LABEL, Pattern, PatternSetting, any_match
from bitspike.shards.notices import Notice

_API_PATH = "/api/v2"


def _check_secret(secret: SecretStr) -> SecretStr:
    signing_key(secret.get_secret_value())
    return secret


def _check_header(value: SecretStr) -> SecretStr:
    text = value.get_secret_value()
    if not (text.isascii() and text.isprintable() and text == text.strip()):
        raise ValueError("a header's value is printable ASCII, with no space at either end")
    return value


class _Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )


class Destination(_Settings):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    """Its place in the outbox is stored under this name, so its address can change."""
    url: Secret[HttpUrl]
    headers: dict[
        Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")],
        Annotated[SecretStr, AfterValidator(_check_header)],
    ] = {}
    of: Subject = "situations"
    """Whose events it is told of."""
    severity: Literal["warning", "critical"] = "critical"
    """The least severity that it is told of."""
    include: list[PatternSetting] = [Pattern("*")]
    exclude: list[PatternSetting] = []

    @property
    def address(self) -> str:
        return str(self.url.get_secret_value())

    def wants(self, notice: Notice) -> bool:
        """A situation is wanted if any of its series is."""
        series = (([labels.get(METRIC_LABEL, name)], labels) for name, labels in series_in(notice))
        return (
            is_of(notice, self.of)
            and severity_in(notice) in (self.severity, "critical")
            and any(
                any_match(self.include, *each) and not any_match(self.exclude, *each)
                for each in series
            )
        )


class Webhook(Destination):
    type: Literal["webhook", "slack"]
    secrets: list[Annotated[SecretStr, AfterValidator(_check_secret)]] = []
    """Each signs every message; give two while changing one."""
    group_wait: float = Field(5, ge=0)
    """Seconds that an event waits for others to share its message."""
    group_interval: float = Field(30, ge=0)
    """The least number of seconds between messages."""

    @model_validator(mode="after")
    def _check_signed(self) -> Self:
        if self.type == "webhook" and not self.secrets:
            raise ValueError("a webhook needs `secrets`: whsec_ and then `openssl rand -base64 32`")
        return self


class Alertmanager(Destination):
    type: Literal["alertmanager"]
    hold: float = Field(330, ge=0)
    """The least number of seconds that an alert fires.

    Alertmanager announces what is firing when it looks at a group, by default every 300 seconds.
    """
    resend_every: float = Field(60, gt=0)
    """Seconds between repeats of a firing alert."""

    @property
    def address(self) -> str:
        return super().address.rstrip("/").removesuffix(f"{_API_PATH}/alerts") + _API_PATH


class NotifySettings(_Settings):
    destinations: list[Annotated[Webhook | Alertmanager, Field(discriminator="type")]] = []
    public_url: HttpUrl | None = None
    """Where people reach the dashboard, for links in notifications."""
    max_series: int = Field(20_000, ge=0)
    """How many series `/metrics` may spend on streams."""

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if len({each.name for each in self.destinations}) < len(self.destinations):
            raise ValueError("each destination needs a name of its own")
        return self

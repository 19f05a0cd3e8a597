"""Every `CROWDWATCH_*` variable."""

from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from crowdwatch.errors import InputError, explain

_MACHINE_ZONE = Path("/etc/localtime")


class Settings(BaseSettings):
    """The settings of one process."""

    model_config = SettingsConfigDict(
        env_prefix="CROWDWATCH_", env_ignore_empty=True, hide_input_in_errors=True, frozen=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Field(default_factory=lambda: user_data_path("crowdwatch"))
    config: Path | None = None
    redis_url: SecretStr | None = None
    api_key: SecretStr | None = None
    metrics_key: SecretStr | None = None
    secret_key: SecretStr | None = None
    tls_pem: Path | None = None
    public_url: str | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    timezone: ZoneInfo | None = None

    model: Path | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int | None = Field(None, ge=1)
    media_dir: Path | None = None
    worker_port: int | None = Field(None, ge=0, le=65535)

    snapshot_days: float = Field(7, ge=0)
    snapshot_faces: bool = False
    repeat_s: float = Field(120, gt=0)
    mqtt_url: SecretStr | None = None
    mqtt_prefix: str = "crowdwatch"
    heartbeat_url: SecretStr | None = None

    @field_validator("redis_url", "api_key", "metrics_key", "secret_key")
    @classmethod
    def _trim(cls, secret: SecretStr | None) -> SecretStr | None:
        """Secrets that come from files end in a newline, and a blank key must let nobody in."""
        text = secret.get_secret_value().strip() if secret else ""
        return SecretStr(text) if text else None

    @cached_property
    def site_timezone(self) -> tzinfo:
        """The time zone of schedules: `timezone`, else the machine's."""
        if self.timezone or not _MACHINE_ZONE.exists():
            return self.timezone or UTC
        with _MACHINE_ZONE.open("rb") as file:
            return ZoneInfo.from_file(file)


def load_settings(**options: Any) -> Settings:
    """The environment's settings, overridden by the command-line options that are not None."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        variable = f"CROWDWATCH_{error.errors()[0]['loc'][0]}".upper()
        raise InputError(f"{explain(error)} (see {variable})") from None

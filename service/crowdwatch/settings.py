"""Every `CROWDWATCH_*` variable."""

from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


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
    secret_key: SecretStr | None = None
    tls_pem: Path | None = None
    public_url: str | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    timezone: str | None = None

    model: Path | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int | None = Field(None, ge=1)
    media_dir: Path | None = None
    worker_port: int | None = Field(None, ge=0, le=65535)

    snapshot_days: float = Field(7, ge=0)
    snapshot_faces: bool = False
    mqtt_url: SecretStr | None = None
    heartbeat_url: SecretStr | None = None

"""A webhook as users define it."""

import base64
import binascii
import ipaddress
import re
import secrets
import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

import httpx
from pydantic import Field, SecretStr, field_validator

from crowdwatch.analysis.alert import Alert, Severity
from crowdwatch.analysis.camera import Definition, Id
from crowdwatch.errors import InputError

_OUR_HEADERS = re.compile(
    r"webhook-(id|timestamp|signature)|host|content-(length|type)|transfer-encoding|connection"
)


def refuse_link_local(host: str) -> None:
    """Refuse an address, however it is written, of the kind where clouds serve credentials."""
    with suppress(OSError, ValueError):
        host = socket.inet_ntoa(socket.inet_aton(host.removesuffix(".")))
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return  # A name: what it resolves to is checked before each delivery.
    if isinstance(address, ipaddress.IPv6Address):
        address = address.ipv4_mapped or address
    if address.is_link_local:
        raise InputError("a webhook cannot be sent to a link-local address")


def new_secret() -> SecretStr:
    return SecretStr("whsec_" + base64.b64encode(secrets.token_bytes(32)).decode())


class Webhook(Definition):
    """A receiver of alert events. The path of `url`, `secret` and `headers` are write-only."""

    id: Id = Field(default_factory=lambda: f"wh_{secrets.token_hex(6)}")
    url: SecretStr = Field(max_length=2048)
    name: Annotated[str, Field(max_length=200)] | None = None
    secret: SecretStr = Field(default_factory=new_secret, max_length=200)
    headers: dict[str, SecretStr] = Field({}, max_length=20)
    cameras: tuple[Id, ...] = Field((), max_length=10_000)
    """Empty for all. Alerts about the system itself pass any choice of cameras."""
    min_severity: Severity = "warning"
    format: Literal["standard", "slack"] = "standard"

    @field_validator("url")
    @classmethod
    def _check_url(cls, value: SecretStr) -> SecretStr:
        text = value.get_secret_value().strip()
        try:
            url = httpx.URL(text)
            usable = url.scheme in ("http", "https") and bool(url.host)
            usable = usable and (url.port is None or 0 < url.port < 65536)
        except (httpx.InvalidURL, ValueError):
            usable = False
        if not usable or not re.fullmatch(rb"[\w.:-]+", url.raw_host):
            raise ValueError("must look like https://host/path or http://host:port/path")
        refuse_link_local(url.host)
        return SecretStr(text)

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, value: SecretStr) -> SecretStr:
        text = value.get_secret_value().strip()
        with suppress(binascii.Error, ValueError):
            if len(base64.b64decode(text.removeprefix("whsec_"), validate=True)) >= 16:
                return SecretStr(text)
        raise ValueError(
            "must be whsec_ and then 16 or more bytes in base64, as from `openssl rand -base64 32`"
        )

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, value in headers.items():
            if not re.fullmatch(r"[A-Za-z0-9_.-]{1,100}", name):
                raise ValueError("a header's name may hold only letters, digits, - _ and .")
            if _OUR_HEADERS.fullmatch(name.lower()):
                raise ValueError(f"{name} is set by crowdwatch")
            if not re.fullmatch(r"[ -~]{1,8192}", value.get_secret_value().strip()):
                raise ValueError(f"{name} must be one line of ASCII, up to 8,192 characters")
        return {name: SecretStr(text.get_secret_value().strip()) for name, text in headers.items()}

    @property
    def address(self) -> str:
        """The part of the URL that may be shown: scheme, host and port."""
        url = httpx.URL(self.url.get_secret_value())
        return f"{url.scheme}://{url.netloc.decode()}"

    def secrets(self) -> dict[str, Any]:
        """What a dump hides, in the clear."""
        return {
            "url": self.url.get_secret_value(),
            "secret": self.secret.get_secret_value(),
            "headers": {name: value.get_secret_value() for name, value in self.headers.items()},
        }

    def wants(self, alert: Alert) -> bool:
        chosen = not self.cameras or alert.camera is None or alert.camera in self.cameras
        return chosen and self.min_severity in ("warning", alert.severity)

    def changed(self, fields: Mapping[str, Any]) -> Self:
        """With `fields` replaced. Omitted write-only values stay, unless the host changed."""
        if fields.get("url") == self.address:  # What a reply showed, sent back.
            fields = {name: value for name, value in fields.items() if name != "url"}
        new = self.model_validate({**dict(self), **fields})
        if new.address == self.address:
            return new
        return self.model_validate({**dict(self), "headers": {}, "secret": new_secret(), **fields})

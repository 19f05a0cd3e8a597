"""Takes the secrets out of a camera's address, and puts them back to connect."""

import re
import string
from collections.abc import Mapping
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from crowdwatch.errors import InputError

SourceKind = Literal["network", "simulated", "file"]

HIDDEN = "***"
DEFAULT_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}

_ALLOWED = "use rtsp://, rtsps://, http://, https://, simulated:// or the path of a video file"
_IP = r"(?:\d{1,3}(?:\.\d{1,3}){3}|\[[0-9A-Fa-f:.]+\])"
_HOST = re.compile(rf"(?:{_IP}|\w[\w.-]*)(?::\d{{1,5}})?(?=[/?]|$)", re.ASCII)
_CERTAIN_HOST = re.compile(rf"(?:{_IP}(?::\d+)?|[\w.-]+:(?:80|443|554|8080|8554))(?=[/?]|$)")
_QUERY = re.compile(r"/[^?&]*[?&]\w+=")
# Some recorders separate parameters with underscores: /user=a_password=b_channel=1.sdp
_NEXT = r"&[\w.-]+=|[_;/](?:channel|stream|user)\w*=|$"
_SECRET_PARAMETER = re.compile(
    r"(?<=[?&;/_])([a-z-]{0,20}(?:pass(?:word|wd|code|phrase)?|pas|pwd?|psw|secret|token|key|auth"
    rf"|authorization|signature|sig|credentials?)|p)=(?!{_NEXT})(.+?)(?={_NEXT})",
    re.IGNORECASE,
)
_SENT_AS_TYPED = string.punctuation.replace("#", "")


class SplitUrl(NamedTuple):
    url: str
    username: str | None = None
    password: str | None = None
    parameters: Mapping[str, str] = {}


def source_kind(url: str) -> SourceKind:
    scheme, separator, _ = url.partition("://")
    if separator and scheme in DEFAULT_PORTS:
        return "network"
    return "simulated" if separator and scheme == "simulated" else "file"


def split_secrets(url: str) -> SplitUrl:
    """`url` as people type it, with a raw or percent-encoded password. Errors never quote it."""
    url = url.strip()
    if not url or re.search(r"[\x00-\x1f\x7f]", url):
        raise InputError("url is empty or holds a control character")
    scheme, separator, rest = url.partition("://")
    scheme = scheme.lower()
    if not separator:
        return SplitUrl(_file_path(url))
    if scheme == "file" and rest.startswith("/"):
        return SplitUrl(_file_path(unquote(rest)))
    if scheme == "simulated" and re.fullmatch(r"[\w.-]*", rest):
        return SplitUrl(f"simulated://{rest}")
    if scheme not in DEFAULT_PORTS:
        raise InputError(f"url has a protocol that is not supported: {_ALLOWED}")

    at = _end_of_credentials(rest)
    username, colon, password = rest[: max(at, 0)].partition(":")
    host = _HOST.match(rest, at + 1)
    if not host:
        raise InputError("url needs a host, and a number as its port: rtsp://10.0.0.5:554/stream")
    try:
        origin(f"{scheme}://{host[0]}")
    except ValueError:
        raise InputError("url has a malformed IPv6 address, or a port above 65535") from None

    parameters: dict[str, str] = {}

    def hide(match: re.Match[str]) -> str:
        if match[2] != HIDDEN and parameters.setdefault(match[1], match[2]) != match[2]:
            raise InputError("url gives one secret parameter two different values")
        return f"{match[1]}={HIDDEN}"

    path = _SECRET_PARAMETER.sub(hide, rest[host.end() :])
    return SplitUrl(
        f"{scheme}://{host[0]}{path}",
        _decoded(username) or None,
        _decoded(password) if colon and password != HIDDEN else None,
        parameters,
    )


def join_secrets(parts: SplitUrl) -> str:
    """The address to connect with."""
    if source_kind(parts.url) != "network":
        return parts.url

    def reveal(match: re.Match[str]) -> str:
        value = parts.parameters.get(match[1], match[2])
        return f"{match[1]}={quote(value, safe=_SENT_AS_TYPED)}"

    scheme, _, rest = _SECRET_PARAMETER.sub(reveal, parts.url).partition("://")
    if parts.username or parts.password:
        user, password = (quote(part or "", safe="") for part in (parts.username, parts.password))
        rest = f"{user}:{password}@{rest}"
    return f"{scheme}://{rest}"


def hidden_parameters(url: str) -> list[str]:
    """The names of the parameters whose values were taken out of `url`."""
    return [match[1] for match in _SECRET_PARAMETER.finditer(url)]


def origin(url: str) -> tuple[str, str | None, int] | None:
    """Who receives the secrets: protocol, host and port. None unless it is a network source."""
    if source_kind(url) != "network":
        return None
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or DEFAULT_PORTS[parts.scheme]


def _file_path(path: str) -> str:
    # FFmpeg reads "name:" as a protocol, and an address without one may hold a password.
    if re.match(r"[^/\\]{2,}:", path) or re.search(":.*@", path) or hidden_parameters(path):
        raise InputError(f"url has no supported protocol: {_ALLOWED}")
    return path


def _end_of_credentials(rest: str) -> int:
    """The index of the @ before the host, or -1. A raw password and a path may both hold one."""
    marks = [mark.start() for mark in re.finditer("@", rest)]
    first_part = re.split("[/?]", rest, maxsplit=1)[0]
    if not marks or _CERTAIN_HOST.match(rest) or not re.search("[:@]", first_part):
        return -1
    query = _QUERY.search(rest)
    outside_query = [at for at in marks if not query or at < query.end()]
    if not outside_query and _HOST.match(rest):
        return -1
    before_host = [at for at in outside_query if _CERTAIN_HOST.match(rest, at + 1)]
    return (before_host or outside_query or marks)[-1]


def _decoded(text: str) -> str:
    """Percent-decoded, unless the text shows that it was typed raw."""
    if re.search(r"[#/?]|%(?![0-9A-Fa-f]{2})", text):
        return text
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text

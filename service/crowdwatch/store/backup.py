"""Everything stored, as gzipped JSON lines that any version of Redis or Valkey can take back.

The first line is a header, each further one holds a key, and the last one counts them.
"""

import base64
import gzip
import json
import os
import secrets
import tempfile
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from crowdwatch.errors import ConflictError, InputError
from crowdwatch.store.database import Database, key, live_key
from crowdwatch.store.identity import FORMAT_VERSION, META, identify, refuse_newer, settle_loss

_KIND = "crowdwatch backup"
_BULKY = (key("history", "").encode(), key("evidence", "").encode())
_IN_USE = (key("cameras"), key("webhooks"), key("alerts"), key("keys"))

# Reads keys at one instant. Each comes as its name, type, time of expiry and contents.
_READ = """
local reads = {
    string = {'GET'}, hash = {'HGETALL'}, set = {'SMEMBERS'}, list = {'LRANGE', 0, -1},
    zset = {'ZRANGE', 0, -1, 'WITHSCORES'}, stream = {'XRANGE', '-', '+'},
}
local found = {}
for _, name in ipairs(KEYS) do
    local kind = redis.call('TYPE', name).ok
    if reads[kind] then
        local contents = redis.call(reads[kind][1], name, unpack(reads[kind], 2))
        found[#found + 1] = {name, kind, redis.call('PEXPIRETIME', name), contents}
    end
end
return found
"""


def write_backup(db: Database, path: Path) -> int:
    """Returns the number of keys. `path` is replaced only by a complete backup."""
    identify(db)
    header = {
        "kind": _KIND,
        "version": FORMAT_VERSION,
        "created_at": datetime.now(UTC).isoformat(),
        "key_check": db.seal(b"crowdwatch"),
    }
    names = sorted(set(_names(db)) - {META.encode()} - set(_names(db, live_key("*"))))
    together = [name for name in names if not name.startswith(_BULKY)]
    groups = [together, *([name] for name in names if name.startswith(_BULKY))]
    count = 0
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(0o600)
        with gzip.open(draft, "wt", compresslevel=3) as file:
            print(_line(header), file=file)
            for group in groups:
                for record in db.redis.eval(_READ, len(group), *group):
                    print(_line(record), file=file)
                    count += 1
            print(count, file=file)
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    return count


def restore_backup(db: Database, path: Path, *, replace: bool) -> int:
    """Returns the number of keys. The store changes in one step, once the whole file is read."""
    staging = f"cw-restore:{secrets.token_hex(4)}:".encode()
    version = db.redis.hget(META, "version")
    refuse_newer(int(version or 0), "The data in Redis")
    expiries = {}
    try:
        for name, kind, expiry_ms, contents in _records(db, path, replace):
            pipeline = db.redis.pipeline(False)
            for command, *words in _commands(kind, contents):
                pipeline.execute_command(command, staging + name, *words)
            if pipeline.expire(staging + name, 86_400).execute()[-1]:
                expiries[name] = expiry_ms
        batch = db.batch()
        # The leases go too, which makes running monitors and notifiers start again from the store.
        for name in set(_names(db)) - {META.encode()}:
            batch.keep("UNLINK", name)
        for name, expiry_ms in expiries.items():
            batch.keep("RENAME", staging + name, name)
            batch.keep(*(("PEXPIREAT", name, expiry_ms) if expiry_ms > 0 else ("PERSIST", name)))
        batch.keep("HSET", META, "version", FORMAT_VERSION, "key_check", db.seal(b"crowdwatch"))
        batch.keep("HSETNX", META, "id", secrets.token_hex(8))
        settle_loss(batch)
        batch.commit()
    finally:
        for name in _names(db, f"{staging.decode()}*"):
            db.redis.unlink(name)
    return len(expiries)


def _names(db: Database, pattern: str = key("*")) -> list[bytes]:
    return list(db.redis.scan_iter(pattern, count=1000))


def _line(value: Any) -> str:
    return json.dumps(value, default=lambda data: base64.b64encode(data).decode())


def _bytes(value: Any) -> Any:
    if isinstance(value, list):
        return [_bytes(item) for item in value]
    return base64.b64decode(value) if isinstance(value, str) else value


def _records(db: Database, path: Path, replace: bool) -> Iterator[list[Any]]:
    damaged = InputError(f"{path} is not a crowdwatch backup, or is damaged or cut off")
    try:
        with gzip.open(path, "rt") as file:
            header = json.loads(file.readline(10_000))
            if header["kind"] != _KIND:
                raise damaged
            refuse_newer(header["version"], str(path))
            db.unseal(_bytes(header["key_check"]))
            if not replace and db.redis.exists(*_IN_USE):
                raise ConflictError(
                    "The store already holds cameras, webhooks, keys or alerts: "
                    "add --replace to put the backup in their place"
                )
            for count, line in enumerate(file):
                record = json.loads(line)
                if record == count and not file.read():
                    return
                name, kind, expiry_ms, contents = _bytes(record)
                if not name.startswith(key("").encode()):
                    raise damaged
                yield [name, kind, expiry_ms, contents]
    except InputError:
        raise
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, TypeError, KeyError):
        raise damaged from None
    raise damaged


def _commands(kind: bytes, contents: Any) -> Iterator[tuple[Any, ...]]:
    if kind == b"string":
        yield "SET", contents
    elif kind == b"stream":
        yield from (("XADD", id, *fields) for id, fields in contents)
    elif kind == b"zset":
        yield "ZADD", *chain.from_iterable(zip(contents[1::2], contents[::2], strict=True))
    else:
        yield {b"hash": "HSET", b"set": "SADD", b"list": "RPUSH"}[kind], *contents

"""The store that a one-off command should work on."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from crowdwatch.data_folder import key_path, with_kept_key
from crowdwatch.errors import InputError
from crowdwatch.settings import Settings
from crowdwatch.store import Store
from crowdwatch.store.own_redis import own_redis


@contextmanager
def local_store(settings: Settings) -> Iterator[Store]:
    """The one at `CROWDWATCH_REDIS_URL`, or else the data folder's, whether or not `serve` runs."""
    try:
        secret_key = with_kept_key(settings, "secret_key").secret_key
    except FileNotFoundError:
        raise InputError(
            f"There is no secret key at {key_path(settings, 'secret_key')}: "
            "set CROWDWATCH_SECRET_KEY, or name the right folder with --data-dir"
        ) from None
    assert secret_key
    with ExitStack() as stack:
        if settings.redis_url:
            url = settings.redis_url.get_secret_value()
        else:
            url = stack.enter_context(own_redis(settings.data_dir, share=True))
        yield stack.enter_context(closing(Store(url, secret_key.get_secret_value())))

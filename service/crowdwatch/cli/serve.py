"""`crowdwatch serve` and `crowdwatch api`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from crowdwatch.cli.options import Config, DataDir, Host, Port
from crowdwatch.cli.signals import exit_on_signals
from crowdwatch.errors import InputError
from crowdwatch.settings import Settings, load_settings


def serve(
    host: Host = None,
    port: Port = None,
    data_dir: DataDir = None,
    config: Config = None,
    camera: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="A camera's URL or a video file. It may be repeated."),
    ] = None,
) -> None:
    """Run everything on this machine: the API, the console, a worker and its own Redis."""
    settings = load_settings(host=host, port=port, data_dir=data_dir, config=config)
    _run(settings, camera or (), alone=True)


def api(
    host: Host = None, port: Port = None, data_dir: DataDir = None, config: Config = None
) -> None:
    """Run the API, the console, the monitor and the notifier, for workers that run elsewhere."""
    settings = load_settings(host=host, port=port, data_dir=data_dir, config=config)
    if not settings.redis_url or not settings.secret_key:
        raise InputError(
            "api needs CROWDWATCH_REDIS_URL and CROWDWATCH_SECRET_KEY, the same as the workers'; "
            "on a single machine, use `crowdwatch serve`"
        )
    _run(settings, (), alone=False)


def _run(settings: Settings, sources: Sequence[str], *, alone: bool) -> None:
    exit_on_signals()
    from crowdwatch.api.process import run
    from crowdwatch.config.site_file import load_site_file

    run(settings, load_site_file(settings.config).with_sources(sources), alone=alone)

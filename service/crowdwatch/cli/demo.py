"""`crowdwatch demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from crowdwatch.cli.options import Host, Port
from crowdwatch.cli.signals import exit_on_signals
from crowdwatch.settings import load_settings

_ZONE = {
    "id": "square",
    "name": "Middle of the square",
    "polygon": [[0.2, 0.91], [0.8, 0.91], [0.69, 0.36], [0.31, 0.36]],
    "rules": [
        {"metric": "count", "warning": 30, "critical": 60, "clear_s": 8},
        {"metric": "peak_density", "warning": 3.5, "critical": 5, "clear_s": 8},
    ],
}
# A demo must never reach a real site's store or receivers.
_UNPLUGGED = dict.fromkeys(("redis_url", "secret_key", "mqtt_url", "heartbeat_url", "public_url"))


def demo(host: Host = None, port: Port = None) -> None:
    """Run everything with a simulated camera whose crowd builds up and disperses."""
    exit_on_signals()
    from crowdwatch.api.process import run
    from crowdwatch.config.site_file import SiteFile
    from crowdwatch.vision.simulator import POSE

    camera = {
        "id": "demo",
        "name": "Simulated square",
        "url": "simulated://demo",
        "calibration": POSE,
        "zones": [_ZONE],
    }
    print("Starting a simulated camera. Nothing is kept; stop it with Ctrl-C.", flush=True)
    with TemporaryDirectory(prefix="crowdwatch-demo-") as folder:
        settings = load_settings(host=host, port=port, data_dir=Path(folder))
        site_file = SiteFile.model_validate({"cameras": [camera]})
        run(settings.model_copy(update=_UNPLUGGED), site_file, alone=True)

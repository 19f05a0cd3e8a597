"""What `crowdwatch doctor` examines."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.reading import Reading
from crowdwatch.cli.connection import open_store
from crowdwatch.config.site_file import load_site_file
from crowdwatch.errors import CrowdwatchError, InputError, UnavailableError
from crowdwatch.settings import Settings
from crowdwatch.store import Store
from crowdwatch.vision.detector import Detector
from crowdwatch.vision.simulator import SimulatedCamera
from crowdwatch.vision.source import probe
from crowdwatch.vision.source_stream import Cause

_CAMERAS_AT_ONCE = 8
_REMEDIES: dict[Cause | None, str] = {
    "password": "Set the camera's username and password again; it may have locked the account.",
    "path": "Check the URL's path against the camera's manual, or that the file exists.",
    "refused": "Check the URL's port, and that streaming is turned on in the camera.",
    "timeout": "Check that the camera is on, and that no firewall lies between it and here.",
    "unreachable": "Check the URL's host, and the route from this machine to it.",
    "format": "Choose an H.264, H.265 or MJPEG stream in the camera's settings.",
    "ended": "The camera may allow only a few viewers at once: close the others.",
}
_GPU_REMEDY = (
    "Check `nvidia-smi`, and install the CUDA and cuDNN libraries that onnxruntime-gpu needs; "
    "or set CROWDWATCH_DEVICE=cpu."
)


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    text: str
    remedy: str | None = None


class _Patient(NamedTuple):
    camera: Camera
    trusted: bool
    reading: Reading | None = None


def examine(settings: Settings) -> Iterator[Finding]:
    patients: dict[str, _Patient] = {}
    yield from _redis(settings, patients)
    yield from _config(settings, patients)
    yield from _detector(settings)
    with ThreadPoolExecutor(_CAMERAS_AT_ONCE) as pool:
        yield from pool.map(lambda patient: _camera(patient, settings), patients.values())


def _redis(settings: Settings, patients: dict[str, _Patient]) -> Iterator[Finding]:
    if not settings.redis_url and not (settings.data_dir / "redis").exists():
        found = shutil.which("valkey-server") or shutil.which("redis-server")
        plan = f"start {found}" if found else "download Valkey, unless you install it or Redis"
        yield Finding("note", "Redis", f"{settings.data_dir} holds no data; `serve` will {plan}")
        return
    try:
        with open_store(settings) as store:
            store.check()
            used_bytes, _ = store.memory_bytes()
            yield Finding("ok", "Redis", f"it answers, and uses {used_bytes / 2**20:.0f} MiB")
            yield from _workers(store)
            readings = store.readings.all()
            for id, entry in store.cameras.entries().items():
                patients[id] = _Patient(entry.item, entry.origin == "config", readings.get(id))
    except UnavailableError as error:
        remedy = "Start Redis, and check the host, port and password of CROWDWATCH_REDIS_URL."
        yield Finding("FAIL", "Redis", str(error), remedy)
    except (CrowdwatchError, OSError) as error:
        yield Finding("FAIL", "Redis", str(error))


def _workers(store: Store) -> Iterator[Finding]:
    workers = store.leases.workers()
    if not workers:
        remedy = "Start `crowdwatch serve`, or `crowdwatch worker` beside `crowdwatch api`."
        yield Finding("note", "Workers", "none is running, so nothing is watched", remedy)
    for worker in workers:
        subject, load = f"Worker {worker.id}", f"its load is {worker.load:.0%}"
        if worker.trouble:
            yield Finding("FAIL", subject, worker.trouble, "Read its log, and restart it.")
        elif worker.load > 1:
            yield Finding("note", subject, load, "Add a worker, or lower the cameras' fps.")
        else:
            yield Finding("ok", subject, load)


def _config(settings: Settings, patients: dict[str, _Patient]) -> Iterator[Finding]:
    if not settings.config:
        return
    try:
        site = load_site_file(settings.config)
    except (InputError, OSError) as error:
        yield Finding("FAIL", "Config", str(error))
        return
    yield Finding("ok", "Config", f"{settings.config} is valid")
    for camera in site.cameras:
        if camera.id not in patients or dict(patients[camera.id].camera) != dict(camera):
            patients[camera.id] = _Patient(camera, trusted=True)


def _detector(settings: Settings) -> Iterator[Finding]:
    try:
        detector = Detector(settings.model, device=settings.device)
        scene = SimulatedCamera().frame(30)
        found = len(detector(scene))
    except UnavailableError as error:
        yield Finding("FAIL", "GPU", str(error), _GPU_REMEDY)
        return
    except InputError as error:
        remedy = "Set CROWDWATCH_MODEL to a file from `mscanet export`, or unset it."
        yield Finding("FAIL", "Model", str(error), remedy)
        return
    yield Finding("ok", "Model", f"{detector.description} finds {found} heads in a drawn crowd")
    if detector.device == "cuda":
        yield Finding("ok", "GPU", "CUDA is in use")
    elif settings.device == "auto" and shutil.which("nvidia-smi"):
        yield Finding("FAIL", "GPU", "a driver is installed, but CUDA does not start", _GPU_REMEDY)
    else:
        yield Finding("note", "GPU", "none is in use; the CPU does the counting")


def _camera(patient: _Patient, settings: Settings) -> Finding:
    camera, reading = patient.camera, patient.reading
    subject = f"Camera {camera.id}"
    try:
        found = probe(camera, settings, trusted=patient.trusted)
    except InputError as error:
        return Finding("FAIL", subject, str(error))
    if not found.ok:
        remedy = _REMEDIES.get(found.cause, "Try the URL in a video player on this machine.")
        return Finding("FAIL", subject, found.message, remedy)
    if reading and reading.status in ("frozen", "obscured", "moved"):
        remedy = "Look at its picture in the console. If it was moved on purpose, confirm the view."
        return Finding("FAIL", subject, f"it is {reading.status}: {reading.detail}", remedy)
    if unwatched := [zone.id for zone in camera.effective_zones if not camera.rules_for(zone)]:
        text = f"{found.message}, but no rule watches the zone {', '.join(unwatched)}"
        return Finding("note", subject, text, "Calibrate the camera, or add a rule.")
    return Finding("ok", subject, found.message)

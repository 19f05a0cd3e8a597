"""Watches CCTV cameras and warns when a crowd gathers or gets dangerously dense."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from crowdwatch.errors import CrowdwatchError, InputError

if TYPE_CHECKING:
    from crowdwatch.vision.detector import Detector
    from crowdwatch.vision.heads import Heads

__all__ = ["CrowdwatchError", "Detector", "Heads", "InputError"]

# Both inference engines report usage unless told not to before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

_LAZY = {"Detector": "crowdwatch.vision.detector", "Heads": "crowdwatch.vision.heads"}


def __getattr__(name: str) -> Any:
    # Commands that detect nothing should not wait for an inference engine to load.
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

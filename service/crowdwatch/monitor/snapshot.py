"""A camera's picture with what was found in it, as an alert keeps it."""

from collections.abc import Mapping

import numpy as np

from crowdwatch.analysis.camera import Camera
from crowdwatch.store.frames import Frame
from crowdwatch.vision.annotate import draw_scene, hide_faces
from crowdwatch.vision.images import decode_image, encode_jpeg


def draw_snapshot(
    frame: Frame, camera: Camera, levels: Mapping[str, str | None], *, faces: bool
) -> bytes:
    """A JPEG with the frame's heads and time, and each zone in the colour of its level."""
    rgb = decode_image(frame.jpeg)
    size_px = np.array(rgb.shape[1::-1])
    heads_px = frame.observation.heads * size_px
    outlines = [
        (zone.id, zone.polygon * size_px, levels.get(zone.id))
        for zone in camera.zones
        if zone.polygon
    ]
    caption = f"{camera.id} {frame.observation.time:%Y-%m-%d %H:%M:%S} UTC"
    scene = rgb if faces else hide_faces(rgb, heads_px)
    return encode_jpeg(draw_scene(scene, heads_px, outlines, caption))

"""The picture that an alert keeps."""

import numpy as np

from crowdwatch.analysis.alert import Alert
from crowdwatch.analysis.camera import Camera
from crowdwatch.store.frames import Frame
from crowdwatch.vision.annotate import draw_scene, hide_faces
from crowdwatch.vision.images import decode_image, encode_jpeg


def draw_snapshot(frame: Frame, camera: Camera, alert: Alert, *, faces: bool) -> bytes:
    """A JPEG with the frame's heads and time, and the alert's zone in its colour."""
    rgb = decode_image(frame.jpeg)
    size_px = np.array(rgb.shape[1::-1])
    heads_px = frame.observation.heads * size_px
    outlines = [
        (zone.id, zone.polygon * size_px, alert.severity if zone.id == alert.zone else None)
        for zone in camera.zones
        if zone.polygon
    ]
    caption = f"{camera.id} {frame.observation.time:%Y-%m-%d %H:%M:%S} UTC"
    scene = rgb if faces else hide_faces(rgb, heads_px)
    return encode_jpeg(draw_scene(scene, heads_px, outlines, caption))

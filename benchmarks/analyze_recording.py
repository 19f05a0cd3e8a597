"""`analyze` on a recording, beside a bare loop of decoding and `Detector`."""

import argparse
import contextlib
import io
import statistics
import tempfile
from pathlib import Path

import av
import cv2

from benchmarks.timing import alternate, ratio
from crowdwatch import Detector
from crowdwatch.recording.job import Job
from crowdwatch.settings import Settings
from crowdwatch.vision.simulator import POSE, SimulatedCamera

FPS, SAMPLED_FPS = 10, 2


def record(path, seconds):
    """The simulated crowd at 720p."""
    camera = SimulatedCamera()
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, options={"preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = 1280, 720
        for index in range(seconds * FPS):
            rgb = cv2.resize(camera.frame(20 + index / FPS), (1280, 720))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode(None))


def bare_loop(path):
    detector = Detector()
    with av.open(str(path)) as container:
        for index, picture in enumerate(container.decode(video=0)):
            if index % (FPS // SAMPLED_FPS) == 0:
                detector(picture.to_ndarray(format="rgb24"))


def analyze(path, camera_file):
    with contextlib.redirect_stdout(io.StringIO()):
        Job(path, camera_file, as_json=True).run(Settings())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, camera_file = Path(folder, "crowd.mp4"), Path(folder, "camera.yaml")
        record(path, options.seconds)
        camera_file.write_text(f"fps: {SAMPLED_FPS}\ncalibration: {POSE}")
        sides = {
            "bare loop": lambda: bare_loop(path),
            "analyze": lambda: analyze(path, camera_file),
        }
        seconds = alternate(sides, options.rounds)
    for name, times in seconds.items():
        print(f"{options.seconds * SAMPLED_FPS / statistics.median(times):6.1f} frames/s  {name}")
    print("Speed of analyze over the bare loop (at least 0.90x):", ratio(*seconds.values()))


if __name__ == "__main__":
    main()

"""Cameras on loopback: generated clips, mediamtx behind a password, and small servers."""

import base64
import contextlib
import json
import socket
import socketserver
import subprocess
import threading
from fractions import Fraction
from urllib.parse import quote

import pytest

from tests.support.processes import free_port, listening, program, running, wait_for

USER, PASSWORD = "first.last", "p@ss#1+"


def scene(seed=0, size=(320, 240)):
    """An RGB picture of coloured boxes, detailed enough to pass as a camera's view."""
    import cv2
    import numpy as np

    rng = np.random.default_rng(seed)
    picture = np.full((480, 640, 3), 128, np.uint8)
    for _ in range(400):
        corner, colour = rng.integers(-20, (640, 480)), rng.integers(20, 235, 3).tolist()
        far = corner + rng.integers(8, 70, 2)
        cv2.rectangle(picture, corner.tolist(), far.tolist(), colour, -1)
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def lively(count, seed=0, size=(320, 240)):
    """`count` frames of `scene(seed)` in which a disc moves, so that it is never frozen."""
    import cv2

    background = scene(seed, size)
    for index in range(count):
        centre = (index * size[0] // 50 % size[0], size[1] // 2)
        yield cv2.circle(background.copy(), centre, size[1] // 8, (250, 250, 250), -1)


def write_clip(path, frames, *, fps=25, codec="libx264", gop=25, b_frames=0, times_s=None, **extra):
    """Encodes RGB `frames`. `extra` may hold `rotation`, `pixel_aspect`, `muxer` and `options`."""
    with _writer(path, fps, codec, gop, b_frames, **extra) as write:
        for index, rgb in enumerate(frames):
            write(rgb, index / fps if times_s is None else times_s[index], times_s is not None)
    return path


@contextlib.contextmanager
def _writer(
    path, fps, codec, gop, b_frames, rotation=0, pixel_aspect=None, muxer=None, options=None
):
    import av

    tuning = {
        "libx264": {"preset": "veryfast", "sc_threshold": "0"},
        "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:open-gop=0"},
    }.get(codec, {})
    with av.open(str(path), "w", container_options=muxer) as container:
        options = {**tuning, "g": str(gop), "bf": str(b_frames), **(options or {})}
        stream = container.add_stream(codec, fps, options=options)
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)

        def write(rgb, time_s, variable):
            tick = Fraction(1, 1000 if variable else fps)
            if not stream.codec_context.is_open:
                stream.codec_context.height, stream.codec_context.width = rgb.shape[:2]
                stream.codec_context.time_base = tick
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
            frame.pts, frame.time_base = round(time_s / tick), tick
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())


class RtspServer:
    """mediamtx on loopback. It loops each of `clips` (path name → MP4 without B-frames).

    `start()` after `kill()` brings it back on the same port. `auth` is basic, digest or None.
    """

    def __init__(self, folder, clips, auth="basic", tls=False, user=USER, password=PASSWORD):
        self.port, self.user, self.password = free_port(), user, password
        self._scheme, self._auth = "rtsps" if tls else "rtsp", auth
        self._file, self._stack = folder / f"mediamtx-{self.port}.yml", contextlib.ExitStack()
        self.log = self._file.with_suffix(".log")
        reader = {"user": user, "pass": password} if auth else {"user": "any"}
        looped = {
            name: {"alwaysAvailable": True, "alwaysAvailableFile": str(clip)}
            for name, clip in clips.items()
        }
        config = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "rtspTransports": ["tcp"],
            "rtspsAddress" if tls else "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspAuthMethods": [auth or "basic"],
            "authInternalUsers": [
                {**reader, "permissions": [{"action": "read"}]},
                {"user": "any", "permissions": [{"action": "publish"}]},
            ],
            "paths": {**looped, "all_others": {}},
        }
        if tls:
            key, certificate = certify(folder)
            config |= {"rtspEncryption": "strict", "rtspServerKey": key}
            config["rtspServerCert"] = certificate
        self._file.write_text(json.dumps(config))

    def url(self, name, credentials=False):
        secret = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@"
        return f"{self._scheme}://{secret if credentials else ''}127.0.0.1:{self.port}/{name}"

    def camera(self, name, **fields):
        """The JSON that registers the path `name` as a camera."""
        login = {"username": self.user, "password": self.password} if self._auth else {}
        return {"id": name, "url": self.url(name), **login, **fields}

    def start(self):
        log = self._stack.enter_context(self.log.open("a"))
        command = [program("mediamtx"), self._file]
        self.process = self._stack.enter_context(running(command, stdout=log, stderr=log))
        wait_for(lambda: listening(self.port) or self.process.poll() is not None, what="mediamtx")
        assert self.process.poll() is None, self.log.read_text()
        return self

    def kill(self):
        self.process.kill()
        self._stack.close()


def certify(folder, address="127.0.0.1"):
    """A self-signed key and certificate, as cameras have."""
    key, certificate = str(folder / "camera.key"), str(folder / "camera.crt")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera"
    command = [program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    command += ["-addext", f"subjectAltName=IP:{address}"]
    subprocess.run(command, check=True, capture_output=True)
    return key, certificate


@pytest.fixture
def rtsp_server(tmp_path):
    """`rtsp_server({"gate": clip}, auth="digest")` starts an `RtspServer` for this test."""
    with contextlib.ExitStack() as stack:

        def start(clips, **options):
            server = RtspServer(tmp_path, clips, **options).start()
            stack.callback(server.kill)
            return server

        yield start


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Two healthy seconds of 320×240 H.264, with nobody in them."""
    return write_clip(tmp_path_factory.mktemp("clips") / "clip.mp4", lively(50))


@pytest.fixture
def tcp_server():
    """`tcp_server(talk)` gives a port. `talk(connection, done)` serves each client; `done` is an
    event that is set when the test ends."""
    done = threading.Event()
    with contextlib.ExitStack() as stack:

        def start(talk):
            def handle(connection, *_):
                with contextlib.suppress(OSError):
                    talk(connection, done)

            server = stack.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle))
            threading.Thread(target=server.serve_forever, args=(0.05,)).start()
            stack.callback(server.shutdown)
            return server.server_address[1]

        yield start
        done.set()


def mjpeg(frames, *, login=None, period_s=0.1, then_stall=False):
    """A `talk` for `tcp_server` that plays the RGB frames of `frames()` as an HTTP MJPEG camera."""
    import cv2

    def talk(connection: socket.socket, done):
        request = connection.recv(65536)
        if login and base64.b64encode(login.encode()) not in request:
            challenge = b'WWW-Authenticate: Basic realm="camera"\r\nConnection: close'
            connection.sendall(b"HTTP/1.1 401 Unauthorized\r\n%b\r\n\r\n" % challenge)
            return
        kind = b"Content-Type: multipart/x-mixed-replace; boundary=frame"
        connection.sendall(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n" % kind)
        for rgb in frames():
            jpeg = cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d" % len(jpeg)
            connection.sendall(head + b"\r\n\r\n" + jpeg + b"\r\n")
            if done.wait(period_s):
                return
        if then_stall:
            done.wait()

    return talk

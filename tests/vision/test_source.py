import contextlib
import logging
import signal
import ssl
import threading
import time
from itertools import chain

import av
import psutil
import pytest

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import InputError
from crowdwatch.settings import Settings
from crowdwatch.vision import source as source_module
from crowdwatch.vision import source_stream
from crowdwatch.vision.source import Source, probe, retry_after_s
from crowdwatch.vision.source_policy import check_source
from tests.support.processes import free_port, wait_for
from tests.support.rtsp import USER, certify, lively, mjpeg, write_clip

SECRET = "s3cr3t-value"


def probed(url, **fields):
    return probe(Camera(id="a", url=url, **fields), Settings())


@contextlib.contextmanager
def playing(camera, **options):
    source = Source(Camera(**{"id": "a", "fps": 5} | camera), lambda: None, **options)
    source.start()
    try:
        yield source
    finally:
        source.close()


def status(source):
    return (source.trouble() or ["ok"])[0]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(source_stream, "TIMEOUT_S", 1)


@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("libx264", {"auth": "basic"}),
        ("libx265", {"auth": "digest"}),
        ("libx264", {"auth": "basic", "tls": True}),
    ],
)
def test_rtsp_cameras_connect(tmp_path, rtsp_server, codec, options):
    clip = write_clip(tmp_path / "a.mp4", lively(25), codec=codec, gop=5)
    server = rtsp_server({"gate": clip}, **options)
    assert probe(Camera(**server.camera("gate")), Settings()).rgb.shape == (240, 320, 3)
    assert probed(server.url("gate", credentials=True)).ok


def test_verify_tls_refuses_an_rtsps_camera_until_it_is_trusted(
    tmp_path, rtsp_server, clip, monkeypatch
):
    server = rtsp_server({"gate": clip}, tls=True)
    camera = Camera(**server.camera("gate", verify_tls=True))
    (other := tmp_path / "other").mkdir()
    monkeypatch.setenv("SSL_CERT_FILE", certify(other)[1])
    assert "certificate" in probe(camera, Settings()).message
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "camera.crt"))
    assert probe(camera, Settings()).ok


@pytest.mark.parametrize(("address", "trusted"), [("127.0.0.1", True), ("192.0.2.1", False)])
def test_verify_tls_sends_no_password_to_a_certificate_for_another_address(
    tmp_path, tcp_server, monkeypatch, address, trusted
):
    key, certificate = certify(tmp_path, address)
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    context, asked = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain(certificate, key)

    def talk(connection, done):
        with context.wrap_socket(connection, server_side=True) as secure:
            mjpeg(lambda: asked.append(True) or lively(50), login="u:p")(secure, done)

    url = f"https://u:p@127.0.0.1:{tcp_server(talk)}/"
    assert (probed(url, verify_tls=True).ok, bool(asked)) == (trusted, trusted)
    assert probed(url).ok


@pytest.mark.parametrize("password", ["p@ss#1", "a%b+c:d/e", "100%", "a%20b#"])
def test_awkward_passwords_connect_in_the_url_or_their_own_field(tcp_server, password):
    port = tcp_server(mjpeg(lambda: lively(50), login=f"{USER}:{password}"))
    assert probed(f"http://127.0.0.1:{port}/video", username=USER, password=password).ok
    assert probed(f"http://{USER}:{password}@127.0.0.1:{port}/video").ok


def test_failures_are_told_apart_and_hold_no_secret(
    rtsp_server, tcp_server, clip, caplog, capfd, impatient
):
    caplog.set_level(logging.DEBUG)
    server = rtsp_server({"gate": clip}, password=SECRET)
    locked = tcp_server(mjpeg(lambda: lively(5), login="other:other"))
    silent = tcp_server(lambda connection, done: done.wait())
    page = tcp_server(lambda c, _: (c.recv(9999), c.sendall(b"HTTP/1.1 200 OK\r\n\r\n<html>")))
    closed = free_port()
    for url, cause in {
        f"rtsp://{USER}:{SECRET}@127.0.0.1:{server.port}/other": "path",
        f"http://u:{SECRET}@127.0.0.1:{locked}/": "password",
        f"rtsp://u:{SECRET}@127.0.0.1:{closed}/gate": "refused",
        f"http://127.0.0.1:{closed}/video?user=u&password={SECRET}": "refused",
        f"rtsp://u:{SECRET}@127.0.0.1:{silent}/gate": "timeout",
        f"http://u:{SECRET}@127.0.0.1:{silent}/gate": "timeout",
        f"http://u:{SECRET}@127.0.0.1:{page}/": "format",
    }.items():
        found = probed(url)
        assert (found.cause, found.ok) == (cause, False), url
        assert SECRET not in repr(found)
    assert SECRET not in caplog.text + "".join(capfd.readouterr())


def test_a_wrong_rtsp_password_is_named(rtsp_server, clip):
    camera = rtsp_server({"gate": clip}).camera("gate", password="wrong")
    assert probe(Camera(**camera), Settings()).cause == "password"


def test_a_refused_password_is_tried_slowly_but_for_ever(tcp_server):
    assert 10 <= retry_after_s("password", 0) < retry_after_s("password", 1)
    assert retry_after_s("password", 10**6) <= 360
    assert retry_after_s("refused", 10**6) <= 5
    port = tcp_server(mjpeg(lambda: lively(5), login="other:other"))
    with playing({"url": f"http://u:p@127.0.0.1:{port}/"}) as source:
        wait_for(lambda: source.error)
        time.sleep(1.5)
        assert (source.reconnects, status(source)) == (0, "offline")


def test_a_camera_that_dies_or_stalls_is_offline_and_comes_back(rtsp_server, clip, impatient):
    server = rtsp_server({"gate": clip})
    with playing(server.camera("gate")) as source:
        wait_for(source.take)
        server.kill()
        wait_for(lambda: status(source) == "offline")
        server.start()
        wait_for(lambda: status(source) == "ok" and source.take())
        reconnects = source.reconnects
        server.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: status(source) == "offline" and source.reconnects > reconnects)
        server.process.send_signal(signal.SIGCONT)
        wait_for(lambda: status(source) == "ok" and source.take())


def test_an_mjpeg_stream_that_stalls_is_reconnected(tcp_server, impatient):
    port = tcp_server(mjpeg(lambda: lively(3), then_stall=True))
    with playing({"url": f"http://127.0.0.1:{port}/"}) as source:
        wait_for(lambda: status(source) == "offline")
        wait_for(lambda: source.reconnects and status(source) == "ok")


@contextlib.contextmanager
def publishing(url, clips, jump_s=0, period_s=0.04):
    """Plays `clips` over one connection, the last in a loop. Timestamps jump after each."""
    done = threading.Event()

    def publish():
        with av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as output:
            offset_s = 0
            for clip in chain(clips, iter(lambda: clips[-1], None)):
                with av.open(clip) as container:
                    source = container.streams.video[0]
                    if not output.streams:
                        output.add_stream_from_template(source)
                    for packet in container.demux(source):
                        if done.wait(period_s):
                            return
                        if packet.size:
                            packet.pts = packet.dts = packet.pts + offset_s * 90_000
                            packet.stream = output.streams[0]
                            output.mux(packet)
                offset_s += 1 + jump_s

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_a_publisher_that_leaves_is_picked_up_again(tmp_path, rtsp_server):
    server, clip = rtsp_server({}), write_clip(tmp_path / "a.ts", lively(25), gop=5)
    with playing(server.camera("gate")) as source:
        for _ in range(2):
            with publishing(server.url("gate"), [clip]):
                wait_for(lambda: status(source) == "ok" and source.take())
            wait_for(lambda: status(source) == "offline")


def test_a_new_resolution_and_jumping_timestamps_are_followed(tmp_path, rtsp_server):
    small = write_clip(tmp_path / "a.ts", lively(25), gop=5)
    large = write_clip(tmp_path / "b.ts", lively(25, size=(640, 480)), gop=5)
    server, clips = rtsp_server({}), [small, large] * 60
    with publishing(server.url("gate"), clips, 3600), playing(server.camera("gate")) as source:
        start_s, shapes = time.monotonic(), []
        while shapes[-2:] != [(240, 320, 3), (480, 640, 3)]:
            frame = wait_for(source.take).frame
            assert start_s <= frame.time_s <= time.monotonic()
            shapes.append(frame.rgb.shape)


def test_a_stream_that_falls_ever_further_behind_is_reconnected(tmp_path, rtsp_server, caplog):
    server, clip = rtsp_server({}), write_clip(tmp_path / "a.ts", lively(25), gop=2)
    url = server.url("gate")
    with publishing(url, [clip], period_s=0.12), playing(server.camera("gate")) as source:
        wait_for(lambda: "arrive late" in caplog.text)
        since_s = time.monotonic()
        wait_for(lambda: (capture := source.take()) and capture.frame.time_s > since_s)
        assert source.reconnects


def test_a_stream_faster_than_its_reader_gives_its_newest_frame(rtsp_server, clip):
    with playing(rtsp_server({"gate": clip}).camera("gate", fps=25)) as source:
        wait_for(source.take)
        time.sleep(1)
        asked_s = time.monotonic()
        time.sleep(1.5)
        assert wait_for(source.take).frame.time_s > asked_s


def test_a_file_loops_at_its_own_speed(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", lively(10), b_frames=2)
    with playing({"url": str(clip)}, trusted=True) as source:
        start_s = time.monotonic()
        wait_for(lambda: (capture := source.take()) and capture.frame.keyframes >= 4)
        assert time.monotonic() - start_s > 1
        assert source.reconnects == 0


def test_hundreds_of_reconnects_leak_nothing(tcp_server, monkeypatch):
    monkeypatch.setattr(source_module, "retry_after_s", lambda *_: 0)
    pictures = list(lively(2))
    port = tcp_server(mjpeg(lambda: pictures, login="u:p", period_s=0.001))
    me = psutil.Process()

    def after(reconnects):
        while source.reconnects < reconnects:
            source.take()
            time.sleep(0.002)
        return me.memory_info().rss / 1e6, me.num_threads(), me.num_fds()

    with playing({"url": f"http://u:p@127.0.0.1:{port}/", "fps": 30}) as source:
        before, later = after(60), after(400)
    assert all(b - a <= slack for a, b, slack in zip(before, later, (10, 4, 6), strict=True))


def test_a_camera_from_the_api_reads_only_the_media_folder(tmp_path, clip):
    media = tmp_path / "media"
    media.mkdir()
    (media / "in.mp4").write_bytes(clip.read_bytes())
    (media / "link.mp4").symlink_to(clip)
    (tmp_path / "media-2").mkdir()
    for url in ("in.mp4", f"{media}/in.mp4", f"file://{media}/in.mp4"):
        assert probe(Camera(id="a", url=url), Settings(media_dir=media)).ok
    for url in (str(clip), f"file://{clip}", "link.mp4", "../a.mp4", f"{media}-2/a.mp4"):
        for folder in (media, None):
            with pytest.raises(InputError, match="CROWDWATCH_MEDIA_DIR"):
                check_source(Camera(id="a", url=url), folder)
    assert probe(Camera(id="a", url=str(clip)), Settings(), trusted=True).ok
    with playing({"url": "link.mp4"}, media_dir=media) as source:
        assert "CROWDWATCH_MEDIA_DIR" in str(wait_for(lambda: source.error))


@pytest.mark.parametrize("url", ["concat:a|b", "subfile,,start,0,:a", "pipe:0", "data:,a", "fd:"])
def test_no_other_protocol_can_be_named(url):
    with pytest.raises(ValueError, match="protocol"):
        Camera(id="a", url=url)


@pytest.mark.parametrize("trick", ["playlist", "redirect"])
def test_a_server_cannot_point_at_a_local_file(tmp_path, tcp_server, trick):
    jpeg = write_clip(tmp_path / "a.mjpeg", lively(1), codec="mjpeg").read_bytes()
    local = tmp_path / "local.mjpg"
    local.write_bytes(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % jpeg * 5)
    segment = write_clip(tmp_path / "a.ts", lively(25))

    def talk(connection, _):
        connection.recv(9999)
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:{segment}\n#EXT-X-ENDLIST\n"
        reply = {
            "playlist": f"200 OK\r\nContent-Type: application/vnd.apple.mpegurl\r\n\r\n{playlist}",
            "redirect": f"302 Found\r\nLocation: file://127.0.0.1:{port}{local}\r\n\r\n",
        }[trick]
        connection.sendall(f"HTTP/1.1 {reply}".encode())

    port = tcp_server(talk)
    found = probed(f"http://127.0.0.1:{port}/a.m3u8")
    assert found.cause in ("format", "other")

"""Streams that nobody reads, and how a camera's stream is asked for."""

import av

from crowdwatch.analysis.camera import Camera
from crowdwatch.settings import Settings
from crowdwatch.store.feed import Feed, FeedItem
from crowdwatch.vision.source import probe
from tests.support.loops import observation

SDP = b"v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:track\r\n"


def test_streams_that_nobody_reads_stop_growing(store, redis_server):
    seen, sizes = observation(20), []
    for _ in range(2):
        for _ in range(40):
            batch = store.db.batch()
            for _ in range(100):
                store.observations.add(batch, "gate", seen)
                Feed.add(batch, FeedItem("reading", "gate", "{}"))
                Feed.add(batch, FeedItem("alert.opened", "gate", "{}"))
            batch.commit()
        client = redis_server.client
        sizes.append(sum(client.memory_usage(name, samples=0) for name in client.scan_iter()))
    assert sizes[1] < 1.1 * sizes[0]


def test_rtsp_is_asked_for_over_tcp_and_without_the_timeout_that_takes_the_gil(
    tcp_server, monkeypatch
):
    setups, timeouts, real_open = [], [], av.open

    def talk(connection, done):
        for number in range(1, 4):
            request = connection.recv(65536)
            if request.startswith(b"SETUP"):
                setups.append(request)
                return
            body = SDP if request.startswith(b"DESCRIBE") else b""
            head = b"RTSP/1.0 200 OK\r\nCSeq: %d\r\nContent-Length: %d\r\n\r\n"
            connection.sendall(head % (number, len(body)) + body)

    def noting_open(*arguments, **options):
        timeouts.append(options.get("timeout"))
        return real_open(*arguments, **options)

    monkeypatch.setattr(av, "open", noting_open)
    probe(Camera(id="gate", url=f"rtsp://127.0.0.1:{tcp_server(talk)}/gate"), Settings())
    assert b"Transport: RTP/AVP/TCP" in setups[0]
    assert set(timeouts) == {None}

from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import InputError, explain
from tests.support.crowds import camera_with


def shown(camera):
    return f"{camera} {camera!r} {camera.model_dump()} {camera.model_dump_json()}"


@pytest.mark.parametrize(
    ("typed", "url", "username", "password"),
    [
        ("rtsp://cam.example/a", "rtsp://cam.example/a", None, None),
        (" RTSP://u:pw@cam:554/a?b=1 ", "rtsp://cam:554/a?b=1", "u", "pw"),
        ("rtsp://first.last:p@ss#1%+:/@cam/a", "rtsp://cam/a", "first.last", "p@ss#1%+:/"),
        ("rtsp://first.last:p%40ss%231+@cam/a", "rtsp://cam/a", "first.last", "p@ss#1+"),
        ("rtsp://u:100%sure@cam", "rtsp://cam", "u", "100%sure"),
        ("rtsp://u:123/45@cam/a", "rtsp://cam/a", "u", "123/45"),
        ("rtsp://u:a?b=c@cam/a", "rtsp://cam/a", "u", "a?b=c"),
        ("rtsp://u:p@ss?b=c@cam/a", "rtsp://cam/a", "u", "p@ss?b=c"),
        ("rtsp://u:p@x/y@10.0.0.5/a", "rtsp://10.0.0.5/a", "u", "p@x/y"),
        ("rtsp://u:pw@10.0.0.5/a@1", "rtsp://10.0.0.5/a@1", "u", "pw"),
        ("rtsp://cam:554/a@1", "rtsp://cam:554/a@1", None, None),
        ("http://cam:81/a?mail=a@b.example", "http://cam:81/a?mail=a@b.example", None, None),
        ("http://u:pw@cam/a?mail=a@b.example", "http://cam/a?mail=a@b.example", "u", "pw"),
        (
            "rtsps://me@site.example:pw@[fd00::1]:322/a",
            "rtsps://[fd00::1]:322/a",
            "me@site.example",
            "pw",
        ),
        ("rtsp://u@cam/a", "rtsp://cam/a", "u", None),
        ("file:///videos/a%20b.mp4", "/videos/a b.mp4", None, None),
        ("/videos/gate 10:30.mp4", "/videos/gate 10:30.mp4", None, None),
        (r"C:\videos\a.mp4", r"C:\videos\a.mp4", None, None),
    ],
)
def test_credentials_leave_the_url(typed, url, username, password):
    camera = camera_with(url=typed)
    assert (camera.url, camera.username) == (url, username)
    assert camera.secrets().get("password") == password


@given(
    st.text("abc019@#%+:/?&=;. é", min_size=1, max_size=12),
    st.sampled_from(["cam", "10.0.0.5:554"]),
)
def test_any_password_reaches_the_camera_and_nothing_else(tail, host):
    password = f"S3CRET{tail}#"
    for fields in (
        {"url": f"rtsp://first.last:{password}@{host}/a"},
        {"url": f"rtsp://first.last:{quote(password, safe='')}@{host}/a"},
        {"url": f"rtsp://{host}/a", "username": "first.last", "password": password},
    ):
        camera = camera_with(**fields)
        assert camera.url == f"rtsp://{host}/a"
        assert unquote(urlsplit(camera.connect_url()).password) == password
        assert "S3CRET" not in shown(camera)


@pytest.mark.parametrize(
    "url",
    [
        "http://cam/video.cgi?user=admin&password=S3CRET&size=2",
        "http://cam/video.cgi?loginuse=admin&loginpas=S3CRET",
        "http://cam/video?usr=a&PWD=S3CRET@S3CRET/%2B",
        "http://cam/video?password=S3CRET&S3CRET^[]&size=2",
        "rtsp://cam:554/user=admin&password=&channel=1&stream=0.sdp",
        "rtsp://cam:554/user=admin_password=_channel=1_stream=0.sdp",
        "https://cam/live?access_token=S3CRET&api_key=S3CRET2",
        "rtsp://cam:554/user=admin&password=S3CRET&channel=1&stream=0.sdp",
        "rtsp://cam:554/user=admin_password=S3CRET_channel=1_stream=0.sdp",
    ],
)
def test_secret_parameters_are_hidden_and_restored(url):
    camera = camera_with(url=url)
    assert "S3CRET" not in shown(camera)
    assert camera.connect_url() == url
    assert Camera.model_validate(camera.model_dump() | camera.secrets()) == camera
    put_back = Camera.model_validate_json(camera.model_dump_json())
    assert put_back.keeping_secrets_of(camera).connect_url() == url


@pytest.mark.parametrize(
    "url",
    [
        "ftp://u:S3CRET@cam/a",
        "u:S3CRET@cam/a",
        "cam/a?password=S3CRET",
        "rtsp://u:S3CRET@/a",
        "rtsp://u:S3CRET@cam:99999/a",
        "rtsp://u:S3CRET",
        "rtsp://u:S3CRET@cam/a\nb",
        "concat:a.mp4|S3CRET.mp4",
        "subfile,,start,0,end,0,,:S3CRET",
        "simulated://u:S3CRET@demo",
        "rtsp://u:S3CRET@cam/" + "a" * 3000,
    ],
    ids=lambda url: url[:30],
)
def test_a_refused_url_is_not_quoted(url):
    with pytest.raises(ValidationError) as refusal:
        camera_with(url=url)
    assert "url" in explain(refusal.value)
    assert "S3CRET" not in f"{refusal.value} {refusal.value!r} {explain(refusal.value)}"


@pytest.mark.parametrize(
    ("update", "connects_to"),
    [
        ({"url": "rtsp://cam/b"}, "rtsp://u:old@cam/b"),
        ({"url": "rtsp://CAM:554/a", "username": "u"}, "rtsp://u:old@CAM:554/a"),
        ({"url": "rtsp://cam/a", "username": "u", "password": "new"}, "rtsp://u:new@cam/a"),
        ({"url": "rtsp://cam/a", "password": None}, "rtsp://cam/a"),
        ({"url": "rtsp://other/a", "username": "u"}, "rtsp://u:@other/a"),
        ({"url": "rtsp://cam:8554/a"}, "rtsp://cam:8554/a"),
        ({"url": "http://cam:554/a"}, "http://cam:554/a"),
    ],
)
def test_an_update_keeps_the_password_only_for_the_same_host(update, connects_to):
    stored = camera_with(url="rtsp://u:old@cam/a")
    assert camera_with(**update).keeping_secrets_of(stored).connect_url() == connects_to


def test_a_hidden_parameter_must_be_typed_again_for_another_host():
    stored = camera_with(url="http://cam/a?token=abc")
    with pytest.raises(InputError, match="token again"):
        camera_with(url=stored.url.replace("cam", "other")).keeping_secrets_of(stored)

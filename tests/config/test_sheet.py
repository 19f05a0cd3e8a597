import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdwatch.analysis.camera import Camera
from crowdwatch.config.changes import patched
from crowdwatch.config.sheet import MAX_ROWS, read_sheet, write_sheet
from crowdwatch.config.text import decode_text
from crowdwatch.errors import InputError
from crowdwatch.spreadsheet import csv_line, unescape

CLEAN = """id,name,url,password,fps,camera_height_m,tilt_deg,hfov_deg
gate,"Gate, Süd",rtsp://camera.example/1,0123,0.5,6.5,42,80
007,,rtsp://camera.example/2,,,,,
"""
SEMICOLONS = """id;name;url;password;fps;camera_height_m;tilt_deg;hfov_deg
gate;Gate, Süd;rtsp://camera.example/1;0123;0,5;6,5;42;80
007;;rtsp://camera.example/2
"""
POSE = {"camera_height_m": 6.5, "tilt_deg": 42, "hfov_deg": 80}
GATE = {"id": "gate", "name": "Gate, Süd", "url": "rtsp://camera.example/1", "fps": 0.5}


def cameras(text):
    rows = read_sheet(decode_text(text.encode(), "sheet"))
    return [dict(patched(None, row.fields)) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        SEMICOLONS,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("0.5", '"0,5"'),
        CLEAN.replace("id,name,url", " ID , Name,URL\u00a0").replace("_height_m", " height (m)"),
        CLEAN.replace("gate,", " gate , ").replace("/1,", "/1  ,"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        "Cameras, north; 2027\n\n" + SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
    ],
)
def test_a_sheet_as_people_save_it(text):
    assert cameras(text) == [
        dict(Camera(**GATE, password="0123", calibration=POSE)),
        dict(Camera(id="007", url="rtsp://camera.example/2")),
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_refused_with_the_remedy(encoding):
    with pytest.raises(InputError, match="CSV UTF-8"):
        decode_text(CLEAN.encode(encoding), "sheet")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("id,url\n", "no camera"),
        ("title\nid,url,pasword\n", "line 2: unknown column 'pasword'"),
        ("id,url,URL\n", "url is there twice"),
        ("id,url\na,x\n\na,y\n", "line 4: its id is also on line 2"),
        ("id,url\n,x\n", "line 2: id is empty"),
        ("id,url,fps\na,x,0,5\n", "line 2: cell 4 has no column"),
        ('id,url,name\na,x,"open\nb,y,z\n', "line 2: name runs over several lines"),
        ("id,url,zones\na,x,[{\n", "line 2: zones is not valid JSON"),
        pytest.param(
            "id,url\n" + "".join(f"c{n},x\n" for n in range(MAX_ROWS + 1)), "10,000", id="long"
        ),
    ],
)
def test_a_wrong_sheet_names_its_line(text, cause):
    with pytest.raises(InputError, match=cause):
        read_sheet(text)


def test_an_export_holds_the_whole_camera():
    zones = [{"id": "z", "name": '"=x"', "rules": [{"metric": "count", "warning": 5}]}]
    camera = Camera(
        **GATE,
        username="@home",
        calibration=POSE | {"image_size": (1920, 1080)},
        masks=[[(0, 0), (0.2, 0), (0.2, 0.3)]],
        zones=zones,
        verify_tls=True,
    )
    [again] = cameras(write_sheet([camera]))
    assert Camera(**again).model_dump() == camera.model_dump()


@given(st.text("=+-@' \t\r\n\",a1"))
def test_text_never_starts_a_formula_and_reads_back_unchanged(text):
    [[cell, number]] = csv.reader(io.StringIO(csv_line([text, -1.5]), newline=""))
    assert not cell.lstrip().startswith(tuple("=+-@")) and not cell.startswith(("\t", "\r"))
    assert (unescape(cell), number) == (text, "-1.5")

import csv
import json
import subprocess
import sys
from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest

from crowdwatch.errors import InputError
from crowdwatch.recording.job import Job
from crowdwatch.recording.plot import plot
from crowdwatch.settings import Settings
from crowdwatch.vision.video import read_recording
from tests.support.rtsp import lively, write_clip

RULES = [{"metric": "group_size", "warning": 8}, {"metric": "dispersal", "warning": 4}]
CLIPS = ["umn_gathering", "umn_dispersal", "pets2009_s2l1"]


def line(time_s, people=0):
    heads = [[0.1 + 0.1 * n, 0.5] for n in range(people)]
    return json.dumps({"time_s": time_s, "image_size": [640, 480], "heads": heads})


@pytest.fixture
def points(tmp_path):
    path = tmp_path / "points.jsonl"
    path.write_text("\n".join(line(n, 6 if n < 5 else 0) for n in range(25)))
    return path


@pytest.fixture
def camera_file(tmp_path):
    def write(*rules, **fields):
        path = tmp_path / "camera.json"
        zones = [{"id": "z", "name": "<b>Gate</b>", "rules": rules}]
        path.write_text(json.dumps({"zones": zones, **fields}))
        return path

    return write


@pytest.fixture
def analyze(capsys):
    def run(source, camera=None, **options):
        Job(source, camera, as_json=True, **options).run(Settings(threads=1, timezone="UTC"))
        return [json.loads(text) for text in capsys.readouterr().out.splitlines()]

    return run


def opened(readings):
    events = [event for reading in readings for event in reading["events"]]
    return [event["data"]["metric"] for event in events if event["type"] == "alert.opened"]


def test_the_command_prints_readings_then_names_a_bad_line(points, tmp_path):
    points.write_text(points.read_text() + "\n{oops\n")
    camera = tmp_path / "camera.yaml"
    camera.write_text("id: gate\nzones:\n- id: z\n  rules: [{metric: count, warning: 5}]\n")
    command = [Path(sys.executable).with_name("crowdwatch"), "analyze", points, "--camera", camera]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True)
    readings = [json.loads(text) for text in done.stdout.splitlines()]
    assert [reading["time_s"] for reading in readings] == list(range(25))
    assert (readings[3]["camera"], readings[3]["zones"]["z"]["level"]) == ("gate", "warning")
    assert readings[3]["events"][0]["type"] == "alert.opened"
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "line 26" in done.stderr


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"time_s": 2}', "image_size: Field required"),
        ("[1, 2]", "object"),
        (line(0.5), "goes back"),
        (line(float("nan")), "finite"),
        (line(2).replace("[]", "[[320, 240]]"), "divide pixels"),
        (line(2).replace("[]", "[[0.5]]"), "heads.0"),
        (line(2).replace("640", "0"), "image_size"),
        ("\0", "not UTF-8"),
    ],
)
def test_a_bad_line_is_named_by_its_number(points, analyze, bad, cause):
    points.write_text(f"{line(1)}\n\n{bad}\n")
    with pytest.raises(InputError, match=f"line 3.*{cause}"):
        analyze(points)


@pytest.mark.parametrize("text", ["[\n{}\n]", "{}\r{}\r", "// exported today\n{}"])
def test_a_file_that_is_not_one_object_a_line_is_told_so(points, analyze, text):
    points.write_bytes(text.encode())
    with pytest.raises(InputError, match=r"line 1.*one whole JSON object"):
        analyze(points)


def test_a_file_saved_on_windows_gives_the_same_readings(points, analyze):
    clean = analyze(points)
    points.write_text(points.read_text() + "\n\n", encoding="utf-8-sig", newline="\r\n")
    assert analyze(points) == clean


def test_the_summary_csv_and_report_hold_the_alert(points, camera_file, tmp_path, capsys):
    camera = camera_file({"metric": "count", "warning": 5})
    Job(points, camera, csv=tmp_path / "a.csv", report=tmp_path / "a.html").run(Settings())
    assert "00:03.0  opened     warning   6 people" in capsys.readouterr().out
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [rows[3][name] for name in ("count", "density", "level")] == ["6", "", "warning"]
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "6 people in &lt;b&gt;Gate" in page
    assert "<td>00:20.0</td>" in page
    assert "<b>Gate" not in page


def test_a_plot_keeps_peaks_and_gaps():
    values = np.ones(90_000)
    values[100], values[45_000:60_000] = 9, np.nan
    drawn = plot("People", np.arange(90_000.0), values, [("warning", 5)])
    assert (drawn.highest, drawn.path.count("M"), drawn.gaps) == (9, 2, [(450, 150)])
    assert " 6.2" in drawn.path


def test_nothing_is_overwritten_by_mistake(points, analyze, tmp_path):
    kept = tmp_path / "kept.csv"
    kept.write_text("earlier results")
    with pytest.raises(InputError, match="overwrite"):
        analyze(points, csv=points)
    points.write_text("\n")
    with pytest.raises(InputError, match="empty"):
        analyze(points, csv=kept)
    assert kept.read_text() == "earlier results"


def test_a_schedule_needs_the_time_of_the_recording(points, camera_file, analyze):
    camera = camera_file({"metric": "count", "warning": 5, "schedule": [{"days": ["sat"]}]})
    with pytest.raises(InputError, match="--start"):
        analyze(points, camera)
    assert opened(analyze(points, camera, start="2027-01-02T18:30")) == ["count"]
    assert opened(analyze(points, camera, start="2027-01-03T18:30")) == []


def test_a_cut_off_video_gives_its_readings_and_says_where_it_ended(tmp_path, analyze, capsys):
    clip = write_clip(tmp_path / "a.mkv", lively(100), fps=10, gop=10)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    with pytest.raises(InputError, match=r"cut off at \d\.\d s of 10\.0 s"):
        analyze(clip, video=tmp_path / "out.mp4", report=tmp_path / "out.html")
    times_s = [json.loads(text)["time_s"] for text in capsys.readouterr().out.splitlines()]
    assert times_s[:5] == [0, 0.5, 1, 1.5, 2]
    with av.open(tmp_path / "out.mp4") as video:
        assert [frame.time for frame in video.decode(video=0)] == pytest.approx(times_s)
    assert "incomplete" in (tmp_path / "out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "alerts"), list(zip(CLIPS, [["group_size"], ["dispersal"], []], strict=True))
)
def test_real_recordings_raise_their_own_alert_and_no_other(
    data, camera_file, analyze, name, alerts
):
    assert opened(analyze(data / f"video/{name}.mp4", camera_file(*RULES))) == alerts


def covered(rgb):
    return np.random.default_rng(int(rgb.sum())).normal(90, 2, rgb.shape).astype(np.uint8)


@pytest.mark.parametrize("name", CLIPS)
@pytest.mark.parametrize(
    ("spoil", "status"),
    [
        (None, "frozen"),
        (covered, "obscured"),
        (lambda rgb: rgb // 40, "obscured"),
        (lambda rgb: np.roll(rgb, rgb.shape[1] // 8, axis=1), "moved"),
    ],
    ids=["frozen", "covered", "blacked out", "shifted"],
)
def test_spoiled_copies_raise_a_health_alert(data, tmp_path, analyze, name, spoil, status):
    frames = [frame.rgb for frame in islice(read_recording(data / f"video/{name}.mp4", 2), 18)]
    if spoil:
        copy = write_clip(tmp_path / "copy.mp4", frames[:2] + list(map(spoil, frames[2:])), fps=2)
    else:
        copy = write_clip(tmp_path / "copy.mp4", frames[:2] + [frames[1]] * 160, fps=10, gop=250)
    readings = analyze(copy)
    assert opened(readings) == ["health"]
    assert (readings[-1]["status"], readings[-1]["count"]) == (status, None)

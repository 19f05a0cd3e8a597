import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from crowdwatch.vision.simulator import SimulatedCamera


def count(*arguments):
    command = [Path(sys.executable).with_name("crowdwatch"), "count", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def folder(tmp_path):
    camera = SimulatedCamera()
    Image.fromarray(camera.frame(30)).save(tmp_path / "gate.jpg", quality=92)
    Image.fromarray(camera.frame(65)).save(tmp_path / "gate.png")
    (tmp_path / "später").mkdir()
    Image.fromarray(camera.frame(65)).save(tmp_path / "später" / "no suffix", "PNG")
    (tmp_path / "notes.txt").write_text("not a picture")
    (tmp_path / "._gate.jpg").write_text("what macOS leaves behind")
    return tmp_path


def test_a_folder_gives_a_line_for_each_image(folder):
    result = count(folder, "--json")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == 0
    assert [Path(line["path"]).name for line in lines] == ["gate.jpg", "gate.png", "no suffix"]
    assert [line["count"] for line in lines] == pytest.approx([90, 5, 5], rel=0.1, abs=1)
    assert set(lines[0]) == {"path", "count", "width", "height", "points", "scores", "model"}
    assert all(len(line["points"]) == len(line["scores"]) == line["count"] for line in lines)


def test_bad_files_are_reported_and_the_rest_are_counted(folder):
    (folder / "cut.jpg").write_bytes((folder / "gate.jpg").read_bytes()[:9000])
    (folder / "empty.png").touch()
    result = count(folder, folder / "gone.jpg", folder / "notes.txt")
    assert result.returncode == 1
    assert len(result.stdout.splitlines()) == 3
    for said in ("cut.jpg: the image is cut off", "empty.png: the image is empty"):
        assert said in result.stderr
    for said in ("gone.jpg: No such file", "notes.txt: this is not an image"):
        assert said in result.stderr


def test_annotating_in_place_overwrites_no_input(folder):
    before = (folder / "gate.jpg").read_bytes()
    assert count(folder, "--annotate", folder, "--cvat", folder / "labels.xml").returncode == 0
    assert (folder / "gate.jpg").read_bytes() == before
    assert Image.open(folder / "gate-2.jpg").size == Image.open(folder / "gate-3.jpg").size
    assert 'name="später/no suffix"' in (folder / "labels.xml").read_text()


def test_labels_name_each_picture_once(folder):
    (folder / "später" / "gate.jpg").write_bytes((folder / "gate.jpg").read_bytes())
    namesakes, labels = sorted(folder.rglob("gate.jpg")), folder / "new" / "labels.xml"
    result = count(*namesakes, "--cvat", labels)
    assert (result.returncode, result.stdout) == (1, "")
    assert "several pictures would be called gate.jpg" in result.stderr
    assert count(namesakes[0], "--cvat", labels).returncode == 0
    assert labels.read_text().count('name="gate.jpg"') == 1


def test_an_empty_folder_is_one_line(tmp_path):
    result = count(tmp_path)
    assert result.returncode == 1
    assert result.stderr == f"crowdwatch: there is no image in {tmp_path}\n"

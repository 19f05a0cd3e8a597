import json

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from crowdwatch.errors import InputError
from crowdwatch.vision.detector import CountReply
from crowdwatch.vision.labels import write_cvat
from mscanet.config import SourceConfig
from mscanet.data.folders import read_labels
from mscanet.data.pictures import Allowance, Pictures
from mscanet.data.sources import load_sources, split
from tests.support.labelled import draw_dots, save_picture, write_dots, write_shanghaitech

RGB = draw_dots(0)[0]  # 96 wide, 64 high
HEADS = [[90.5, 10.25], [12.0, 48.0]]
TRUTH = {"a": HEADS, "b": []}


def read(path, **options):
    return {s.name: s.xy_px.tolist() for s in Pictures(read_labels(path, **options))}


def pictures_in(folder):
    for name in TRUTH:
        save_picture(folder / f"{name}.jpg", RGB)


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())


def shanghaitech(folder):
    write_shanghaitech(folder, {name: (RGB, np.array(xy)) for name, xy in TRUTH.items()})


def qnrf(folder):
    pictures_in(folder)
    for name, xy in TRUTH.items():
        savemat(folder / f"{name}_ann.mat", {"annPoints": xy})


def brt(folder):
    pictures_in(folder / "frame")
    (folder / "ground_truth").mkdir()
    for name, xy in TRUTH.items():
        savemat(folder / "ground_truth" / f"{name}.mat", {"loc": xy})


def jhu(folder):
    pictures_in(folder / "images")
    write(folder / "image_labels.txt", "a,2,street,0,0\nb,0,street,0,1\n")
    for name, xy in TRUTH.items():
        write(folder / "gt" / f"{name}.txt", "".join(f"{x} {y} 9 9 1 0\n" for x, y in xy))


def nwpu(folder):
    pictures_in(folder / "images_part1")
    save_picture(folder / "images_part5" / "unlabelled.jpg", RGB)
    write(folder / "train.txt", "a 1 1\r\nb 1 0\r\n")
    write(folder / "test.txt", "unlabelled\r\n")
    write(folder / "jsons" / "b.json", '{"img_id": "b.jpg", "human_num": 0, "points": []}')
    (folder / "mats").mkdir()
    savemat(folder / "mats" / "a.mat", {"annPoints": HEADS})
    return folder / "train.txt"


def cvat(folder):
    pictures_in(folder / "images")
    write(
        folder / "annotations.xml",
        """<annotations><version>1.1</version>
        <image id="0" name="a.jpg" width="96" height="64"><tag label="day"/>
          <points label="head" points="90.50,10.25;12.00,48.00"/></image>
        <image id="1" name="b.jpg" width="96" height="64"/></annotations>""",
    )


def label_studio(folder):
    pictures_in(folder)
    size = {"type": "keypointlabels", "original_width": 96, "original_height": 64}
    result = [size | {"value": {"x": x / 0.96, "y": y / 0.64, "width": 1}} for x, y in HEADS]
    skipped = {"result": [], "was_cancelled": True}
    tasks = [
        {
            "data": {"img": "/data/upload/3/0a1b2c3d-a.jpg"},
            "annotations": [{"result": result}, skipped],
        },
        {"data": {"image": "/data/local-files/?d=site%2Fb.jpg"}, "annotations": [{"result": []}]},
    ]
    write(folder / "project-3.json", json.dumps(tasks))


def sheet(folder, text="image,x,y\na.jpg,90.5,10.25\nb.jpg,,\na.jpg,12,48\n"):
    pictures_in(folder)
    write(folder / "heads.csv", text)


@pytest.mark.parametrize("layout", [shanghaitech, qnrf, brt, jhu, nwpu, cvat, label_studio, sheet])
def test_each_format_gives_the_same_labels(layout, tmp_path):
    path = layout(tmp_path) or tmp_path
    write(tmp_path / "._a.jpg", "a Mac's resource fork")
    assert read(path) == {"a.jpg": HEADS, "b.jpg": []}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffImage;X;Y\r\na.jpg;90,5;10,25\r\n;;\r\na.jpg;12;48\r\nb.jpg;;\r\n",
        'Gate 3\n\nY (px), File name, X (px), note\n"10,25", a.JPG ,"90,5",hat\n48,a.JPG,12\n,b\n',
        "image\tx\ty\nC:\\frames\\a.jpg\t9.05E+01\t10.250\n\nC:\\frames\\a.jpg\t12\t48\nb.jpg\n",
    ],
)
def test_a_sheet_as_people_save_it(text, tmp_path):
    sheet(tmp_path, text)
    assert read(tmp_path) == {"a.jpg": HEADS, "b.jpg": []}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.jpg,9,9", r"b.jpg has no labels in heads.csv"),
        ("a.jpg,9,9\nb.jpg\nc.jpg,9,9", "there is no picture c.jpg"),
        ("a.jpg,10,90\nb.jpg", "a.jpg: x and y are swapped"),
        ("a.jpg,190,120\nb.jpg", "a.jpg: 1 of its 1 points lie outside"),
        ("a.jpg,0.9,0.2\nb.jpg", "a.jpg: its points run from 0 to 1"),
        ("a.jpg,9,nan", "line 2: x and y must be numbers"),
        ("a.jpg,9,", "line 2: x and y must be numbers"),
        ("a.jpg,9,5,10,25", "line 2: more cells than columns"),
        ('a.jpg,"1,024",9', "line 2: 1,024 can be read two ways"),
        ("a.jpg,9,9\n,9,9", "line 3: the image is missing"),
    ],
)
def test_wrong_labels_are_refused_with_the_cause(rows, cause, tmp_path):
    sheet(tmp_path, f"image,x,y\n{rows}")
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


@pytest.mark.parametrize(
    ("layout", "file", "damage", "cause"),
    [
        (brt, "ground_truth/a.mat", None, "a.jpg has no label file"),
        (brt, "ground_truth/a.mat", lambda data: data[:150], "a.mat is damaged"),
        (brt, "ground_truth/a.mat", lambda data: b"", "a.mat is damaged"),
        (brt, "frame/a.jpg", lambda data: data[:900], "a.jpg: the image is cut off"),
        (brt, "frame/a.jpg", None, "a.mat has no picture"),
        (shanghaitech, "images/b.jpg", None, "GT_b.mat has no picture"),
        (qnrf, "a.jpg", None, "a_ann.mat has no picture"),
        (jhu, "images/a.jpg", None, "a.txt has no picture"),
        (jhu, "gt/a.txt", lambda data: data + b"7\n", "a.txt is damaged"),
        (nwpu, "images_part1/a.jpg", None, "train.txt: there is no picture a"),
        (cvat, "annotations.xml", lambda data: data[:90], "annotations.xml cannot be read"),
        (cvat, "annotations.xml", lambda d: d.replace(b"<points", b"<box"), "a.jpg has a box"),
        (cvat, "annotations.xml", lambda d: d.replace(b'"96"', b'"192"'), "labelled at 192×64"),
        (label_studio, "project-3.json", lambda data: b"[{}]", "project-3.json is not Label"),
        (
            label_studio,
            "project-3.json",
            lambda data: data.replace(b'[{"result": []}]', b"[]"),
            "b.jpg has no labels",
        ),
        (
            label_studio,
            "project-3.json",
            lambda data: data.replace(b'"x": 12.5', b'"x": null'),
            "a keypoint of .*a.jpg is damaged: value.x",
        ),
        (sheet, "heads.csv", lambda data: data.decode().encode("utf-16"), "save it again as UTF-8"),
        (sheet, "heads.csv", None, "holds no labels"),
    ],
)
def test_a_missing_or_damaged_file_is_refused_by_name(layout, file, damage, cause, tmp_path):
    path, file = layout(tmp_path) or tmp_path, tmp_path / file
    if damage:
        file.write_bytes(damage(file.read_bytes()))
    else:
        file.unlink()
    with pytest.raises(InputError, match=cause):
        read(path)


def test_one_stray_point_does_not_mean_swapped_axes(tmp_path):
    sheet(
        tmp_path, "image,x,y\nb.jpg\na.jpg,10,70\n" + "".join(f"a.jpg,{x},9\n" for x in range(60))
    )
    assert len(read(tmp_path)["a.jpg"]) == 61


def test_training_and_test_pictures_are_never_mixed(tmp_path):
    for part in ("train_data", "test_data"):
        shanghaitech(tmp_path / part)
    with pytest.raises(InputError, match="name one of test_data, train_data"):
        read(tmp_path)


@pytest.mark.parametrize("no_people", [False, True])
def test_splits_are_not_mixed_under_one_label_file_either(no_people, tmp_path):
    for part in ("Train", "Validation"):
        save_picture(tmp_path / part / "1.jpg", RGB)
    write(tmp_path / "heads.csv", "image,x,y\nTrain/1.jpg\nValidation/1.jpg")
    with pytest.raises(InputError, match="name one of Train, Validation"):
        read(tmp_path, no_people=no_people)


@pytest.mark.parametrize("layout", [brt, cvat, label_studio, sheet])
def test_only_a_folder_without_labels_can_be_called_empty(layout, tmp_path):
    pictures_in(tmp_path / "empty")
    write(tmp_path / "empty" / "credits.csv", "file,author\na.jpg,us")
    assert read(tmp_path / "empty", no_people=True) == {"a.jpg": [], "b.jpg": []}
    layout(tmp_path / "full")
    with pytest.raises(InputError, match="has labels"):
        read(tmp_path / "full", no_people=True)


def test_an_archive_is_to_be_unpacked(tmp_path):
    write(tmp_path / "task.zip", "PK")
    with pytest.raises(InputError, match=r"task\.zip is not a folder.*unpack"):
        read(tmp_path / "task.zip")


@pytest.mark.parametrize(
    ("fields", "file"),
    [
        ({"image": "upload/3/0a1b2c3d-gate_1.jpg"}, "gate (1).jpg"),
        ({"image": "/storage-data/uploaded/?filepath=upload/3/0a1b2c3d-a.jpg"}, "a.jpg"),
        ({"image": "/data/upload/3/0a1b2c3d-a.jpg"}, "0a1b2c3d-a.jpg"),
        ({"image": "/data/upload/3/0a1b2c3d-S\u00fcd_1.jpg"}, "Su\u0308d 1.jpg"),
        ({"image": "/data/upload/3/0a1b2c3d-Sud_1.jpg"}, "S\u00fcd 1.jpg"),
        ({"image": "s3://site/upload/20260301-gate.jpg"}, "20260301-gate.jpg"),
        ({"image": "https://example.org/a%20b.jpg?signature=1"}, "a b.jpg"),
        ({"camera": "north", "img": "/data/local-files/?d=site%5Cday%5Ca.jpg"}, "a.jpg"),
    ],
)
def test_label_studio_names_a_picture_in_many_ways(fields, file, tmp_path):
    save_picture(tmp_path / file, RGB)
    point = {"id": "p", "original_width": 96, "original_height": 64, "value": {"x": 50, "y": 25}}
    result = [point | {"type": "keypoint"}, point | {"type": "labels"}, {"type": "datetime"}]
    write(tmp_path / "p.json", json.dumps([{"data": fields, "annotations": [{"result": result}]}]))
    assert read(tmp_path) == {file: [[48, 16]]}


def test_a_cvat_project_repeats_frame_names_in_its_subsets(tmp_path):
    images = ""
    for x, subset in enumerate(("day", "night"), 5):
        save_picture(tmp_path / "images" / subset / "frame_000000.PNG", RGB)
        images += f"""<image id="0" name="frame_000000" subset="{subset}" task_id="{x}"
            width="96" height="64"><points label="head" points="{x},9">
            <attribute name="hat">no</attribute></points></image>"""
    write(tmp_path / "annotations.xml", f"<annotations>{images}</annotations>")
    assert read(tmp_path) == {
        "images/day/frame_000000.PNG": [[5, 9]],
        "images/night/frame_000000.PNG": [[6, 9]],
    }


def test_a_typed_space_finds_a_no_break_one(tmp_path):
    save_picture(tmp_path / "8.00\u202fAM.png", RGB)
    write(tmp_path / "heads.csv", "image,x,y\n8.00 AM.png,5,6")
    assert read(tmp_path) == {"8.00\u202fAM.png": [[5, 6]]}


def test_cameras_may_use_the_same_file_names(tmp_path):
    for camera in ("north", "south"):
        save_picture(tmp_path / camera / "1.jpg", RGB)
    write(tmp_path / "heads.csv", "image,x,y\nnorth/1.jpg,5,6\nsouth\\1.jpg,7,8")
    assert read(tmp_path) == {"north/1.jpg": [[5, 6]], "south/1.jpg": [[7, 8]]}
    write(tmp_path / "heads.csv", "image,x,y\n1.jpg,5,6")
    with pytest.raises(InputError, match="name its folder too"):
        read(tmp_path)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("labelled", ["upright", "as stored"])
def test_labels_follow_a_picture_that_exif_turns(orientation, labelled, tmp_path):
    stored, exif = np.zeros_like(RGB), Image.Exif()
    stored[8:14, 86:92], exif[0x112] = 255, orientation
    save_picture(tmp_path / "a.jpg", stored, exif=exif)
    upright = {5: (11, 89), 6: (53, 89), 7: (53, 7), 8: (11, 7)}[orientation]
    x, y = upright if labelled == "upright" else (89, 11)
    write(tmp_path / "heads.csv", f"image,x,y\na.jpg,{x},{y}")
    (sample,) = Pictures(read_labels(tmp_path))
    assert sample.xy_px.tolist() == [list(upright)]
    assert sample.rgb[upright[::-1]].min() > 200


def test_what_count_writes_for_cvat_is_read_back(tmp_path):
    truth = {'gate <1> & "é".jpg': HEADS, "empty.jpg": []}
    replies = []
    for name, xy in truth.items():
        save_picture(tmp_path / name, RGB)
        fields = {"count": len(xy), "points": xy, "scores": [1] * len(xy), "model": "m"}
        replies.append((name, CountReply(width=96, height=64, **fields)))
    write_cvat(tmp_path / "counted.xml", replies)
    assert read(tmp_path) == truth


def test_only_the_allowance_stays_in_memory(tmp_path):
    labels = read_labels(write_dots(tmp_path, 5, width=400, height=400))
    pictures = Pictures(labels, Allowance(1))
    assert sum(pictures[i].rgb is pictures[i].rgb for i in range(5)) == 2**20 // (400 * 400 * 3)


def test_small_frames_are_enlarged_with_their_labels(tmp_path):
    sheet(tmp_path)
    sample = Pictures(read_labels(tmp_path), min_pixels=4 * 96 * 64)[0]
    assert (sample.rgb.shape, (sample.xy_px / 2).tolist()) == ((128, 192, 3), HEADS)


def test_a_run_trains_at_the_size_that_is_served(tmp_path):
    write_dots(tmp_path / "dots", 10)
    [source] = load_sources([SourceConfig(name="dots", path="dots")], tmp_path, 0, 4 * 96 * 64)
    assert {sample.rgb.shape for sample in source.training} == {(128, 192, 3)}
    assert {sample.rgb.shape for sample in source.validation} == {(64, 96, 3)}


def test_the_split_depends_on_names_alone(tmp_path):
    labels = read_labels(write_dots(tmp_path, 10))
    training, validation = split(labels, 0.2)
    assert (len(training), len(validation)) == (8, 2)
    assert split(labels[::-1], 0.2) == (training, validation)


def test_the_public_sets_are_read_as_they_are(data):
    for folder, pictures, people in [
        ("shanghaitech/part_A/train_data", 300, 162_413),
        ("beijing_brt/train", 80, 1115),
    ]:
        labels = read_labels(data / folder)
        assert (len(labels), sum(len(label.xy_px) for label in labels)) == (pictures, people)

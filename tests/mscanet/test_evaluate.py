import json

import numpy as np
import pytest

from crowdwatch import Detector
from crowdwatch.vision.images import read_image
from crowdwatch.vision.simulator import SimulatedCamera
from mscanet.evaluation.robustness import DEGRADATIONS
from mscanet.evaluation.scores import Outcome, count_matches, score
from tests.support.labelled import draw_dots, save_picture, write_dots

SQUARE = [(0, 0), (30, 0), (0, 40), (30, 40)]  # each head's neighbours are 40 px away on average


def outcome(labelled, predicted, confidences=None):
    labelled, predicted = (np.float32(xy).reshape(-1, 2) for xy in (labelled, predicted))
    return Outcome(
        "a", labelled, predicted, None if confidences is None else np.float32(confidences)
    )


def test_counts_and_localisation_on_a_worked_example():
    scores = score([outcome(SQUARE, [(4, 0), (30, 7), (99, 99)]), outcome([], [(1, 1)] * 3)])
    assert (scores.mae, scores.rmse) == (2, pytest.approx(5**0.5))
    assert dict(scores.at_4px) == pytest.approx({"precision": 100 / 6, "recall": 25, "f1": 20})
    assert scores.at_8px.f1 == 40
    bands = [(band.people, band.bias, band.bias_percent) for band in scores.by_size]
    assert bands == [("0", 3, None), ("1-49", -1, -25)]
    assert scores.nap is None


def test_the_matching_is_the_largest_not_the_nearest():
    assert count_matches(np.float32([(1, 0), (-4, 0)]), np.float32([(0, 0), (5, 0)]), 4) == 2


def test_nap_on_a_worked_example():
    """By confidence: a hit, the same head again, then one at 0.3 of its head's spacing."""
    nap = score([outcome(SQUARE, [(30, 12.1), (1, 0), (0, 1)], [0.5, 0.9, 0.7])]).nap
    assert nap.at_25 == pytest.approx(25)
    assert nap.at_50 == pytest.approx(25 + 25 * 2 / 3)
    assert nap.mean == pytest.approx(25 + 0.4 * 25 * 2 / 3)


def test_nap_at_its_ends_and_with_ties():
    assert (
        score([outcome(SQUARE, SQUARE, [1] * 4), outcome([(5, 5)], [(5, 5)], [1])]).nap.mean == 100
    )
    assert score([outcome(SQUARE, [], [])]).nap.mean == 0
    for points in ([(0, 0), (99, 99)], [(99, 99), (0, 0)]):
        assert score([outcome(SQUARE, points, [1, 1])]).nap.mean == 12.5


@pytest.mark.parametrize(
    ("part", "figures"), [("A", (57.23, 103.55, 57.2, 77.7)), ("B", (7.00, 11.90, 64.0, 83.6))]
)
def test_the_scorer_gives_fidtms_known_figures(part, figures, data, mscanet):
    folder = data / "shanghaitech" / f"part_{part}" / "test_data"
    points = data / "fidtm_predictions" / f"part_{part}.txt"
    report = json.loads(mscanet("evaluate", folder, "--predictions", points, "--json"))
    f1s = (round(report[radius]["f1"], 1) for radius in ("at_4px", "at_8px"))
    assert (round(report["mae"], 2), round(report["rmse"], 2), *f1s) == figures


def test_the_command_scores_what_the_detector_finds(mscanet, tmp_path):
    camera = SimulatedCamera()
    save_picture(tmp_path / "site" / "a.png", camera.frame(30))
    rows = "".join(f"a.png,{x},{y}\n" for x, y in camera.labels_px(30))
    (tmp_path / "site" / "heads.csv").write_text(f"image,x,y\n{rows}")
    options = ("--degrade", "--worst", tmp_path / "worst")
    report = json.loads(mscanet("evaluate", tmp_path / "site", "--json", *options))
    assert report["mean_count"] == len(Detector()(camera.frame(30))) > 0
    assert report["mean_labelled"] == len(camera.labels_px(30))
    grey = report["degraded"]["greyscale"]
    assert grey["change_percent"] == pytest.approx(
        100 * grey["mean_count"] / report["mean_count"] - 100
    )
    assert read_image(tmp_path / "worst" / "01-a.jpg").shape == (540, 1920, 3)
    assert all(word in mscanet("evaluate", tmp_path / "site") for word in ("RMSE", "nAP", "bias"))


def test_the_degradations_are_what_they_say():
    rgb = np.full((40, 60, 3), (200, 100, 40), np.uint8)
    assert DEGRADATIONS["half resolution"](rgb).shape == (20, 30, 3)
    assert DEGRADATIONS["quarter brightness"](rgb)[0, 0].tolist() == [50, 25, 10]
    assert DEGRADATIONS["greyscale"](rgb)[0, 0].tolist() == [123] * 3


def test_a_predictions_file_must_cover_every_picture(mscanet, tmp_path):
    site, file = write_dots(tmp_path / "site", 2), tmp_path / "points.txt"
    counted = json.dumps({"path": "elsewhere/1.png", "points": [[1, 2]], "scores": [0.5]})
    file.write_text(f"0.png\n\n{counted}\n")
    assert json.loads(mscanet("evaluate", site, "--predictions", file, "--json"))["mae"] == 4.5
    for text, cause in {
        "0.png": r"lacks 1 of the pictures, such as 1\.png",
        "0.png\n1.png 4": "line 2: expected",
        "0.png\n1.png 4 1e40": "line 2: expected",
        '{"path": "0.png", "points": [], "width": 48, "height": 32}\n1.png': "counted at 48×32",
        "0.png\n0.png": r"line 2: 0\.png is there twice",
    }.items():
        file.write_text(text)
        with pytest.raises(SystemExit, match=cause):
            mscanet("evaluate", site, "--predictions", file)


def test_predictions_for_a_held_out_part_with_namesakes_and_spaces(mscanet, tmp_path, caplog):
    site, file = tmp_path / "site", tmp_path / "points.txt"
    for camera in ("north", "south"):
        save_picture(site / camera / "gate 1.png", draw_dots(0)[0])
    (site / "heads.csv").write_text("image,x,y\nnorth/gate 1.png,9,9\nsouth/gate 1.png,50,50")
    file.write_text("north/gate 1.png 9 9 70 9\nsouth/gate 1.png 50 50 70 9\n")
    command = ("evaluate", site, "--predictions", file, "--validation", 0.5, "--json")
    report = json.loads(mscanet(*command))
    assert (report["pictures"], report["mae"], report["at_4px"]["recall"]) == (1, 1, 100)
    assert not caplog.text

    file.write_text(file.read_text() + "IMG_183.jpg 5 5")
    assert json.loads(mscanet(*command)) == report
    assert "1 pictures that the data lacks, such as IMG_183.jpg" in caplog.text

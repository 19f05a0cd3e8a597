import re

import numpy as np
import pytest
import torch

from crowdwatch import Detector
from crowdwatch.vision.model_file import TRAINABLE_WEIGHTS
from mscanet.data.crowded import draw_crowded
from mscanet.data.folders import read_labels
from mscanet.data.pictures import Pictures
from mscanet.data.sample import Sample
from mscanet.weights import load_weights
from tests.support.labelled import draw_dots, save_picture, write_dots


@pytest.fixture(autouse=True)
def few_drawn(monkeypatch):
    monkeypatch.setattr("mscanet.finetune._DRAWN", 4)


def test_it_holds_frames_out_and_writes_a_model_to_serve(mscanet, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    site, out = write_dots(tmp_path / "gate", 7), tmp_path / "models" / "site.onnx"
    save_picture(tmp_path / "empty" / "a.png", draw_dots(0, heads=0)[0])
    command = ("finetune", site, "--out", out, "--minutes", 0, "--empty", tmp_path / "empty")
    output = mscanet(*command)
    assert "on 6 frames; 1 more were held out" in output
    assert re.search(r"held-out MAE +\d+\.\d\d +\d+\.\d\d", output)

    start, tuned = load_weights(TRAINABLE_WEIGHTS), load_weights(out.with_suffix(".safetensors"))
    assert Detector(out).info == tuned.info
    assert (tuned.info.name, tuned.info.training_data[-1]) == ("site", "6 frames of gate")
    assert (tuned.info.min_pixels, tuned.info.threshold) == (start.info.min_pixels, 0.1)
    assert not torch.equal(tuned.network.confidence.weight, start.network.confidence.weight)
    with pytest.raises(SystemExit, match=r"site\.onnx exists"):
        mscanet(*command)


def test_it_stops_before_it_learns_the_frames_by_heart(mscanet, tmp_path, monkeypatch):
    monkeypatch.setattr("mscanet.finetune._STEPS_PER_FRAME", 1)
    monkeypatch.setattr("mscanet.finetune._FEWEST_STEPS", 2)
    site = write_dots(tmp_path / "gate", 4)
    assert "3 steps on 3 frames" in mscanet("finetune", site, "--out", tmp_path / "site.onnx")


@pytest.mark.parametrize(
    ("pictures", "keep", "cause"), [(3, "", "label at least 4"), (5, ",,", "labels nobody")]
)
def test_too_little_to_learn_from_is_refused(pictures, keep, cause, mscanet, tmp_path):
    labels = write_dots(tmp_path / "site", pictures) / "labels.csv"
    if keep:
        labels.write_text(re.sub(r"png,.*", f"png{keep}", labels.read_text()))
    with pytest.raises(SystemExit, match=cause):
        mscanet("finetune", labels, "--out", tmp_path / "site.onnx")
    assert not list(tmp_path.glob("site.*"))


def test_swapped_axes_are_refused_in_square_frames_too(data, mscanet, tmp_path):
    rows = ["image,x,y"]
    labels = read_labels(data / "shanghaitech" / "part_B" / "train_data")[:4]
    for index, sample in enumerate(Pictures(labels)):
        save_picture(tmp_path / f"{index}.jpg", sample.rgb[:640, :640], quality=90)
        inside = sample.xy_px[(sample.xy_px < 640).all(axis=1)]
        rows += [f"{index}.jpg,{y:.1f},{x:.1f}" for x, y in inside]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    with pytest.raises(SystemExit, match=r"\d\.jpg: x and y are swapped"):
        mscanet("finetune", tmp_path, "--out", tmp_path / "site.onnx", "--minutes", 0)


def test_packed_crowds_have_their_labels_on_visible_heads():
    rgb = np.zeros((100, 100, 3), np.uint8)
    rgb[24:36, 44:56] = 255
    for crowd in draw_crowded([Sample("a", rgb, np.float32([[50, 30]]))], 5, seed=0):
        x, y = crowd.xy_px.astype(int).T
        assert len(x) > 20
        assert (crowd.rgb[y, x, 0] > 128).mean() > 0.9
    assert draw_crowded([Sample("a", rgb, np.float32([[50, 30], [55, 40]]))], 5, seed=0) == []

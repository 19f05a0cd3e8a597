import pytest

from crowdwatch import Detector
from crowdwatch.vision.model_file import TRAINABLE_WEIGHTS
from mscanet.weights import load_weights, save_weights


def test_scores_are_kept_only_at_the_threshold_that_gave_them(mscanet, tmp_path):
    network, info, _ = load_weights(TRAINABLE_WEIGHTS)
    weights, model = tmp_path / "weights.safetensors", tmp_path / "model.onnx"
    save_weights(network, info.model_copy(update={"threshold": 0.1, "scores": {"MAE": 7}}), weights)
    for threshold, scores in ((0.1, {"MAE": 7}), (0.4, {})):
        mscanet("export", weights, model, "--threshold", threshold)
        served = Detector(model).info
        assert (served.threshold, served.scores) == (threshold, scores)


def test_a_folder_is_no_model_file(mscanet, tmp_path):
    (tmp_path / "model.onnx").mkdir()
    with pytest.raises(SystemExit, match=r"needs a file whose name ends in \.onnx"):
        mscanet("export", TRAINABLE_WEIGHTS, tmp_path / "model.onnx")

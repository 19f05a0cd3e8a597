"""The shipped model on public test sets, as a plain install runs it."""

import pytest

from crowdwatch import Detector


@pytest.mark.parametrize(
    ("folder", "most_mae", "least_f1"),
    [
        ("shanghaitech/part_A/test_data", 70, 68),
        ("shanghaitech/part_B/test_data", 9, 75),
        ("beijing_brt/test", 2.5, 70),
        ("no_people/test", 0.3, 0),
    ],
)
def test_the_model_cards_scores_hold(data, folder, most_mae, least_f1):
    pytest.importorskip("torch", reason="needs the train extra")
    from mscanet.data.folders import read_labels
    from mscanet.data.pictures import Pictures
    from mscanet.evaluation.predictions import predict
    from mscanet.evaluation.scores import score

    pictures = Pictures(read_labels(data / folder, no_people=folder.startswith("no_people")))
    scores = score(predict(Detector(device="cpu"), pictures))
    assert scores.mae <= most_mae
    assert scores.at_8px.f1 >= least_f1

"""Small labelled data sets, drawn on the spot, and the `mscanet` command run in this process."""

import sys

import pytest


def draw_dots(seed, width=96, height=64, heads=5):
    """A dark picture with a bright disc for each head, and the discs' centres."""
    import cv2
    import numpy as np

    rng = np.random.default_rng(seed)
    cells = np.stack(np.meshgrid(np.arange(width // 16), np.arange(height // 16)), -1)
    xy = rng.permutation(cells.reshape(-1, 2))[:heads] * 16 + rng.integers(5, 11, (heads, 2))
    rgb = rng.integers(20, 60, (height, width, 3), np.uint8)
    for centre in xy.tolist():
        cv2.circle(rgb, centre, 3, (250, 220, 200), -1)
    return rgb, xy.astype(np.float32)


def save_picture(path, rgb, **options):
    from PIL import Image

    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path, **options)


def write_dots(folder, pictures=6, **options):
    """A folder of pictures with a CSV of their heads."""
    rows = ["image,x,y"]
    for index in range(pictures):
        rgb, xy = draw_dots(index, **options)
        save_picture(folder / f"{index}.png", rgb)
        rows += [f"{index}.png,{x},{y}" for x, y in xy]
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def write_shanghaitech(folder, pictures):
    """`pictures` maps a name to pixels and points."""
    import numpy as np
    from scipy.io import savemat

    (folder / "ground_truth").mkdir(parents=True)
    for name, (rgb, xy) in pictures.items():
        save_picture(folder / "images" / f"{name}.jpg", rgb)
        cell = np.empty((1, 1), object)
        cell[0, 0] = {"location": xy, "number": len(xy)}
        savemat(folder / "ground_truth" / f"GT_{name}.mat", {"image_info": cell})


@pytest.fixture
def mscanet(monkeypatch, capsys):
    """Runs the command and returns its output. A refusal is a SystemExit with the message."""
    from mscanet.cli import main

    # Its changes to the allocator and to arithmetic would outlast the test.
    monkeypatch.setattr("mscanet.training.speed.tune_process", lambda: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mscanet", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as end:
            main()
        if end.value.code:
            raise end.value
        return capsys.readouterr().out

    return run

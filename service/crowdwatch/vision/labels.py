"""Writes counted points for a labelling tool, where people can correct them."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from crowdwatch.errors import InputError
from crowdwatch.vision.detector import CountReply

LABEL = "head"
"""The label that the CVAT task must have."""


def check_names(names: Iterable[Path]) -> None:
    """CVAT finds a frame by its name, and would put the points of namesakes on one frame."""
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise InputError(
            f"several pictures would be called {repeated[0]} in the labels: "
            "count the one folder that holds them all"
        )


def write_cvat(path: Path, pictures: Iterable[tuple[str, CountReply]]) -> None:
    """Write "CVAT for images 1.1". Each picture comes with its file name in the CVAT task."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    label = root
    for tag in ("meta", "task", "labels", "label"):
        label = SubElement(label, tag)
    SubElement(label, "name").text = LABEL
    SubElement(label, "type").text = "points"
    for index, (name, reply) in enumerate(pictures):
        size = {"width": str(reply.width), "height": str(reply.height)}
        image = SubElement(root, "image", size, id=str(index), name=name)
        # One shape for each head, so that each can be moved or deleted by itself.
        for x, y in reply.points:
            shape = {"label": LABEL, "source": "auto", "occluded": "0", "z_order": "0"}
            SubElement(image, "points", shape, points=f"{x:.2f},{y:.2f}")
    indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)

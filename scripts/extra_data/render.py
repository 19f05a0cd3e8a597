"""Renders labelled crowds as ceiling cameras see them: `render.py SHARE OUT`.

Public crowds are photographed from afar. These are near, steep and indoors, among furniture.
"""

import csv
import sys
from collections.abc import Sequence
from pathlib import Path

import artwork
import cv2
import meshes
import numpy as np
from meshes import Cloud, Floats
from PIL import Image

from mscanet.data.sample import Rgb

PICTURES, FURNITURE = 600, 160
SIDE = 512
CANVAS = 768  # drawn larger, and reduced
_DEPTH_STEP = 2**24  # a pixel holds its depth in millimetres above its 24 bits of colour


class Scene:
    """One camera over a floor, onto which clouds of points are drawn, nearest on top."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        tilt = np.radians(rng.triangular(18, 40, 90))
        self.eye = np.array([0, 0, np.exp(rng.uniform(np.log(3), np.log(8)))], np.float32)
        sin, cos = np.sin(tilt), np.cos(tilt)
        self.axes = np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]], np.float32)
        head_px = np.exp(rng.uniform(np.log(13), np.log(50)))
        self.focal = max(head_px / 0.19 * (self.eye[2] - 1.5) / sin, 0.55 * CANVAS)
        light = rng.normal((0, 0, 1), 0.5)
        self.light = (light / np.linalg.norm(light)).astype(np.float32)
        self.ambient = rng.uniform(0.3, 0.8)
        self.pixels = np.full(CANVAS**2, np.inf)
        self.shadow = np.zeros((CANVAS, CANVAS), np.uint8)
        self.heads: list[tuple[Floats, float]] = []
        lens = np.array([[self.focal, 0, CANVAS / 2], [0, self.focal, CANVAS / 2], [0, 0, 1]])
        self.floor_to_picture = lens @ self.axes @ np.diag([1, 1, -self.eye[2]])

    def project(self, xyz: Floats) -> tuple[Floats, Floats]:
        seen = (xyz - self.eye) @ self.axes.T
        depth = seen[..., 2:].clip(0.3)
        return seen[..., :2] * (np.float32(self.focal) / depth) + CANVAS / 2, depth[..., 0]

    def spot(self) -> Floats:
        """A place on the floor that is in view, and not too far to make out a head."""
        while True:
            x, y, w = np.linalg.solve(self.floor_to_picture, [*self.rng.random(2) * CANVAS, 1])
            if w > 8 / (0.19 * self.focal):
                return np.array([x / w, y / w, 0], np.float32)

    def add(self, cloud: Cloud, place: Floats) -> None:
        rng = self.rng
        turn, lean = rng.uniform(0, 2 * np.pi), rng.normal(0, 0.06, 2)
        sin, cos = np.sin(turn), np.cos(turn)
        spin = np.array([[cos, sin, 0], [-sin, cos, 0], [*lean, 1]], np.float32)
        shape = (rng.lognormal((0.06, 0.1, -0.02), (0.1, 0.1, 0.05))[:, None] * spin).astype("f4")
        outline, depth = self.project(cloud.xyz[:300] @ shape + place)
        if depth.min() < 0.7 or not ((outline > 0) & (outline < CANVAS)).all(axis=1).any():
            return
        px_per_m = self.focal / depth.mean()
        count = int(1.1 * cloud.area_m2 * px_per_m**2)
        xyz = cloud.xyz[:count] @ shape + place
        lit = np.abs(cloud.normals[:count] @ (spin @ self.light))
        gain = (self.ambient + 0.7 * lit) * (0.65 + 0.25 * cloud.xyz[:count, 2].clip(0, 1.6))
        rgb = (self._dressed(cloud, count) * gain[:, None]).clip(0, 255).astype(np.uint8)
        xy, depth = self.project(xyz)
        inside = np.minimum(xy[:, 0], xy[:, 1]) >= 0
        inside &= np.maximum(xy[:, 0], xy[:, 1]) < CANVAS
        values = (1000 * depth).round().astype(float) * _DEPTH_STEP + rgb @ (2.0**16, 2.0**8, 1)
        np.minimum.at(self.pixels, (xy.astype(int) @ (1, CANVAS))[inside], values[inside])
        cast = xyz[::6] - xyz[::6, 2:] * self.light / max(self.light[2], 0.7)
        x, y = self.project(cast * (1, 1, 0))[0].astype(int).clip(0, CANVAS - 1).T
        self.shadow[y, x] = 255
        if cloud.head is not None:
            self.heads.append(self.project(cloud.head @ shape + place))

    def _dressed(self, cloud: Cloud, count: int) -> Floats:
        """A person's colours with other hair, a coat and trousers."""
        rng, rgb = self.rng, cloud.rgb[:count].copy()
        if cloud.head is None:
            return rgb
        xyz, grey = cloud.xyz[:count], rgb.mean(axis=1, keepdims=True)
        above = xyz[:, 2] - cloud.head[2]
        for part in ((above < -0.13) & (above > -0.75), above <= -0.75):
            if part.any() and rng.random() < 0.85:
                level = rng.choice([25, 35, 60, 110, 190]) * rng.lognormal(0, 0.25)
                colour = level * rng.lognormal(0, rng.choice([0.05, 0.15, 0.6]), 3)
                rgb[part] = colour * (grey[part] / (grey[part].mean() + 1)) ** 0.6
        # The figures are fair. Darkening all but the brightest tones gives dark hair.
        head = above >= -0.13
        hair = head & ((above > 0.04) | (grey[:, 0] < 120) | (xyz[:, 1] > cloud.head[1]))
        rgb[head] *= rng.uniform(0.45, 1)
        if rng.random() < 0.8:
            rgb[hair] = (grey[hair] + 60) * rng.choice([0.1, 0.15, 0.2, 0.3, 0.7])
        return rgb

    def finish(self, texture: Rgb) -> tuple[Rgb, list[Floats]]:
        """The picture, and the heads that nothing hides."""
        rng = self.rng
        metres = np.diag([*[rng.uniform(2, 10) / len(texture)] * 2, 1])
        floor = cv2.warpPerspective(
            texture, self.floor_to_picture @ metres, (CANVAS, CANVAS), borderMode=cv2.BORDER_WRAP
        )
        plain = rng.uniform(0, 0.8)
        floor = (1 - plain) * floor + plain * rng.uniform(40, 200)
        shadow = cv2.GaussianBlur(self.shadow, (0, 0), rng.uniform(2, 9))[..., None] / 50
        floor *= 1 - rng.uniform(0.1, 0.6) * shadow.clip(0, 1)
        pixels = self.pixels.reshape(CANVAS, CANVAS)
        # What shows through a gap between points takes the value of a nearer neighbour.
        nearest = cv2.erode(pixels.clip(0, 1e18), np.ones((2, 2)))
        pixels = np.where(pixels > nearest + 60 * _DEPTH_STEP, nearest, pixels)
        drawn = pixels < 1e17
        floor[drawn] = pixels[drawn].astype(np.int64)[:, None] >> (16, 8, 0) & 255
        visible = []
        for xy, depth in self.heads:
            if ((xy >= 0) & (xy < CANVAS)).all():
                reach = int(0.08 * self.focal / depth) + 1
                left, top = np.maximum(xy.astype(int) - reach, 0)
                around = pixels[top : top + 2 * reach, left : left + 2 * reach] / _DEPTH_STEP
                if (np.abs(around / 1000 - depth) < 0.2).mean() > 0.25:
                    visible.append(xy * SIDE / CANVAS)
        rgb = cv2.resize(floor.astype(np.uint8), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(rgb, (3, 3), rng.uniform(0.4, 0.9)), visible


def furnish(scene: Scene, people: Sequence[Cloud], furniture: Sequence[Cloud]) -> None:
    rng = scene.rng
    taken = [scene.spot() for _ in range(rng.integers(2, 14))]
    for place in taken:
        scene.add(furniture[rng.integers(len(furniture))], place)
    standing = np.array([person.head[2] > 1.3 for person in people]) * 5 + 1
    for _ in range(rng.integers(2, 9)):
        centre, size = scene.spot(), rng.choice([1, 1, 2, 3, 8, 20, 60])
        for _ in range(size):
            place = (centre + rng.normal(0, 0.3 * size**0.5, 3) * (1, 1, 0)).astype(np.float32)
            if np.linalg.norm(taken - place, axis=1).min() > 0.42:
                taken.append(place)
                scene.add(people[rng.choice(len(people), p=standing / standing.sum())], place)


def main(share: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    people, furniture = meshes.load(share, FURNITURE, rng)
    # Larger pieces have too few points to hide what is behind them.
    furniture = [piece for piece in furniture if piece.area_m2 < 8]
    textures = artwork.textures(share)
    with (out / "heads.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "x", "y"])
        for index in range(PICTURES):
            scene, name = Scene(rng), f"{index:04}.jpg"
            furnish(scene, people, furniture)
            rgb, heads = scene.finish(artwork.read(rng.choice(textures), SIDE**2))
            Image.fromarray(rgb).save(out / name, quality=92)
            table.writerows([[name, f"{x:.1f}", f"{y:.1f}"] for x, y in heads] or [[name, "", ""]])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

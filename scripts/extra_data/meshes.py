"""Sweet Home 3D's people and furniture, as clouds of coloured points on their surfaces."""

import re
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_PERSON = re.compile(r"reallusion/|male-01")
_UNFIT = re.compile(r"(?i)lying|mannequin|doll|statue|bust|photo|frame|picture|paint|poster")
_HEAD_M = 0.17  # from the top of the head to the collar


@dataclass(frozen=True)
class Cloud:
    """Points in random order, in metres, with z up and the origin on the floor."""

    xyz: Floats
    normals: Floats
    rgb: Floats
    area_m2: float
    head: Floats | None


def load(share: Path, furniture: int, rng: np.random.Generator) -> tuple[list[Cloud], list[Cloud]]:
    """All the people, and this many pieces of furniture."""
    with tempfile.TemporaryDirectory() as folder:
        heights_m: dict[str, float] = {}
        for path in sorted(share.glob("sweethome3d/furniture/*.sh3f")):
            with zipfile.ZipFile(path) as library:
                library.extractall(folder)
                catalogue = library.read("PluginFurnitureCatalog.properties").decode("latin-1")
            fields = dict(re.findall(r"(?m)^(\w+#\d+)=/?(.*?)\s*$", catalogue))
            for key, model in fields.items():
                if key.startswith("model#") and not _UNFIT.search(model):
                    heights_m[model] = float(fields[key.replace("model", "height")]) / 100
        people = [model for model in heights_m if _PERSON.search(model)]
        others = [m for m, height in heights_m.items() if m not in people and 0.2 < height < 2.3]
        return (
            [_cloud(Path(folder, m), heights_m[m], 250_000, person=True) for m in people],
            [_cloud(Path(folder, m), heights_m[m], 150_000) for m in rng.choice(others, furniture)],
        )


def _cloud(path: Path, height_m: float, size: int, *, person: bool = False) -> Cloud:
    rng = np.random.default_rng(0)
    parts = [part for part in trimesh.load_scene(path).dump() if getattr(part, "area", 0) > 0]
    area = sum(part.area for part in parts)
    pieces = [_sample(part, int(size * part.area / area) + 1) for part in parts]
    xyz, normals, rgb = rng.permutation(np.concatenate(pieces), axis=0).transpose(1, 0, 2)
    xyz, normals = (vectors[:, [0, 2, 1]] * (1, -1, 1) for vectors in (xyz, normals))
    scale = height_m / np.ptp(xyz[:, 2])
    xyz = (xyz - (*xyz[:, :2].mean(axis=0), xyz[:, 2].min())) * scale
    head = None
    if person:
        head = np.median(xyz[xyz[:, 2] > height_m - _HEAD_M], axis=0).astype(np.float32)
        head[2] = height_m - 0.11
    arrays = (np.ascontiguousarray(array, np.float32) for array in (xyz, normals, rgb))
    return Cloud(*arrays, area * scale**2, head)


def _sample(part: trimesh.Trimesh, count: int) -> NDArray[np.float64]:
    """(count, 3, 3): each point's place, normal and colour."""
    xyz, faces = trimesh.sample.sample_surface(part, count, seed=0)
    weights = trimesh.triangles.points_to_barycentric(part.triangles[faces], xyz)[..., None]
    material = getattr(part.visual, "material", part.visual)
    rgb = np.broadcast_to(material.main_color[:3], xyz.shape)
    if getattr(material, "image", None) and part.visual.uv is not None:
        uv = (part.visual.uv[part.faces[faces]] * weights).sum(axis=1)
        rgb = trimesh.visual.uv_to_color(np.nan_to_num(uv) % 1, material.image)[:, :3]
    return np.stack([xyz, part.face_normals[faces], rgb], axis=1)

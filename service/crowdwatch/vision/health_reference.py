"""What a camera is meant to see, and how that is stored."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from crowdwatch.vision.health_view import View


class _StoredView(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    jpeg: bytes
    people: list[list[int]]
    aspect: float

    @classmethod
    def of(cls, view: View) -> "_StoredView":
        jpeg = cv2.imencode(".jpg", view.grey, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
        return cls(jpeg=jpeg, people=view.people.astype(int).tolist(), aspect=view.aspect)

    def view(self) -> View:
        grey = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        return View(np.asarray(grey, np.uint8), np.array(self.people, bool), self.aspect)


class _Stored(BaseModel):
    format: Literal[1] = 1
    url: str
    anchor: _StoredView
    recent: _StoredView
    moved: bool


@dataclass(frozen=True)
class Reference:
    anchor: View
    """The view that was first seen, or confirmed. It shows up a slow creep."""
    recent: View
    """The last view known to be in place. It follows the light and the furniture."""
    moved: bool = False

    def dump(self, url: str) -> bytes:
        anchor, recent = _StoredView.of(self.anchor), _StoredView.of(self.recent)
        stored = _Stored(url=url, anchor=anchor, recent=recent, moved=self.moved)
        return stored.model_dump_json().encode()

    @classmethod
    def load(cls, data: bytes, url: str) -> "Reference | None":
        """None if it was dumped for another source than `url`."""
        stored = _Stored.model_validate_json(data)
        if stored.url != url:
            return None
        return cls(stored.anchor.view(), stored.recent.view(), stored.moved)

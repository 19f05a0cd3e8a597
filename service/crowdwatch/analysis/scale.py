"""A rough floor plan for a camera with no calibration: for groups and movement, never density.

It starts from an ordinary CCTV view. Once there is a crowd, the spacing of its heads
shows how much wider and how much deeper the view is: most people keep at least 0.4 m apart.
"""

import math
from typing import NamedTuple

import numpy as np

from crowdwatch.analysis.neighbours import tree_of
from crowdwatch.analysis.pose import Array

# A little narrower and flatter than most views: in doubt, people count as close, not as running.
USUAL_VIEW_M = 12.0
USUAL_PERSPECTIVE = 0.3
FORESHORTENING = 0.8
CLOSEST_M = 0.4
MIN_HEADS = 30
REVISE_EVERY_S = 5.0
REVISION_WEIGHT = 0.2


class Scale(NamedTuple):
    view_m: float = USUAL_VIEW_M
    """The picture's longer side at its middle row."""
    perspective: float = USUAL_PERSPECTIVE
    """The log of how much larger things look at the bottom than at the top."""
    due_in_s: float = 0
    revisions: int = 0

    def to_floor(self, image_xy: Array, aspect: float) -> Array:
        """(n, 2) from 0 to 1 -> (n, 2) in estimated metres."""
        width_m = self.view_m * min(aspect, 1)
        down = image_xy[:, 1] - 0.5
        shrink = np.exp(-self.perspective / 2 * down)
        floor_xy_m = np.empty((len(down), 2))
        floor_xy_m[:, 0] = (image_xy[:, 0] - 0.5) * width_m * shrink * shrink
        floor_xy_m[:, 1] = down * (-width_m / aspect / FORESHORTENING) * shrink
        return floor_xy_m

    def revised(self, image_xy: Array, aspect: float, elapsed_s: float) -> "Scale":
        if self.due_in_s > elapsed_s:
            return self._replace(due_in_s=self.due_in_s - elapsed_s)
        if len(image_xy) < MIN_HEADS:
            return self
        usual_xy_m = Scale().to_floor(image_xy, aspect)
        gaps_m = np.maximum(tree_of(usual_xy_m).query(usual_xy_m, k=[2])[0][:, 0], 0.02)
        rows = np.argsort(image_xy[:, 1])
        far, near = rows[: len(rows) // 2], rows[len(rows) // 2 :]
        far_y, near_y = (float(image_xy[half, 1].mean()) for half in (far, near))
        # How much smaller than usual people must be in each half, to stand as close as they do.
        far_log, near_log = (
            max(0.0, math.log(CLOSEST_M / np.sort(gaps_m[half])[len(half) // 2]))
            for half in (far, near)
        )
        deeper = min(max((far_log - near_log) / max(near_y - far_y, 0.1), -USUAL_PERSPECTIVE), 1.7)
        wider = max(0.0, (far_log + near_log) / 2 + deeper * ((far_y + near_y) / 2 - 0.5))
        weight = max(REVISION_WEIGHT, 1 / (self.revisions + 1))
        return Scale(
            self.view_m * (USUAL_VIEW_M * math.exp(wider) / self.view_m) ** weight,
            self.perspective + weight * (USUAL_PERSPECTIVE + deeper - self.perspective),
            REVISE_EVERY_S,
            self.revisions + 1,
        )

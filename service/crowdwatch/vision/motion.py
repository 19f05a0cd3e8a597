"""How fast each head moves, from optical flow."""

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdwatch.vision.video_frames import Frame

_ROUND_TRIP_PX = 1.5


def head_flow(frame: Frame, xy_px: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n, 2) velocities in image widths and heights a second; NaN where tracking fails."""
    flow = np.full((len(xy_px), 2), np.nan, np.float32)
    if frame.earlier is None or not len(xy_px):
        return flow
    height, width = frame.rgb.shape[:2]
    now, before = (cv2.cvtColor(each.rgb, cv2.COLOR_RGB2GRAY) for each in (frame, frame.earlier))
    # A window much larger than a head would follow the floor behind it.
    side = int(np.clip(height // 40, 9, 25))
    window, here = (side, side), np.ascontiguousarray(xy_px, np.float32)
    there, found, _ = cv2.calcOpticalFlowPyrLK(now, before, here, here.copy(), winSize=window)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(before, now, there, there.copy(), winSize=window)
    miss_px = np.linalg.norm(back - here, axis=1)
    tracked = (found.ravel() > 0) & (returned.ravel() > 0) & (miss_px < _ROUND_TRIP_PX)
    elapsed_s = frame.time_s - frame.earlier.time_s
    flow[tracked] = (here - there)[tracked] / (width, height) / elapsed_s
    return flow

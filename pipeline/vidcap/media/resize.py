"""Resizing and cropping one frame."""

import numpy as np
from PIL import Image

from vidcap.catalog.preprocess import View
from vidcap.media.jobs import Pixels


def apply_view(frame: Pixels, view: View | None) -> Pixels:
    if view is None:
        return frame
    height, width = frame.shape[:2]
    if view.interpolation == "linear":
        import cv2

        cv2.setNumThreads(0)
        rows, columns = view.resized(height, width)
        top, left = (rows - view.crop) // 2, (columns - view.crop) // 2
        resized = np.asarray(cv2.resize(frame, (columns, rows)), dtype=np.uint8)
        return resized[top : top + view.crop, left : left + view.crop]
    # Resizing only the box gives the pixels of a resize and then a crop, for less work.
    method = Image.Resampling[view.interpolation.upper()]
    image = Image.fromarray(frame).resize((view.crop, view.crop), method, view.box(height, width))
    return np.asarray(image)

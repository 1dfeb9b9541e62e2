"""Mask images: binary, where each 8-connected region is an object, or with one value or colour for each object."""

import cv2
import numpy as np
import scipy.ndimage

from graticule_domain import limits
from graticule_domain.errors import Refusal
from graticule_vision.formats.drawings import Drawing
from graticule_vision.formats.outlines import trace


def read(values: np.ndarray, label: str) -> Drawing:
    drawing = Drawing(size=(values.shape[1], values.shape[0]))
    values = _one_channel(values)
    inside = values != 0
    levels, numbered, counts = np.unique(values[inside], return_inverse=True, return_counts=True)
    if len(levels) > 1 and _is_antialiased(values, levels, counts):
        inside, levels = values > 127, levels[-1:]
    if len(levels) > 1:
        numbers = np.zeros(values.shape, np.int32)
        numbers[inside] = numbered + 1
    else:
        numbers = cv2.connectedComponents(inside.view(np.uint8), connectivity=8)[1]
    if numbers.max() > limits.OBJECTS_IN_AN_IMAGE:
        raise Refusal(f"It has over {limits.OBJECTS_IN_AN_IMAGE:,} objects, the limit. Check that it is a mask.")
    places = scipy.ndimage.find_objects(numbers)
    # In a photograph every value is scattered over the whole image, and tracing each would take hours.
    if sum(numbers[place].size for place in places) > 100 * numbers.size:
        raise Refusal("It looks like a picture, not a mask. Give each object one value, on a background of 0.")
    for number, (rows, columns) in enumerate(places, 1):
        drawing.add(label, outline=trace(numbers[rows, columns] == number, columns.start, rows.start))
    if inside.mean() > 0.9:
        drawing.warnings.append(
            "Its objects cover nearly all of it. The background must be 0 (black); invert it if it is not."
        )
    return drawing


def _one_channel(values: np.ndarray) -> np.ndarray:
    if values.ndim == 2:
        return np.nan_to_num(values)
    if values.shape[2] in (2, 4):
        colour, alpha = values[..., :-1], values[..., -1:]
        # Black paint on a clear layer is in the alpha channel alone.
        values = colour * (alpha > 0) if colour.any() or alpha.all() else alpha
    if (values == values[..., :1]).all():
        return values[..., 0]
    return values.astype(np.int64) @ np.array([1, 1 << 16, 1 << 32])


def _is_antialiased(values: np.ndarray, levels: np.ndarray, counts: np.ndarray) -> bool:
    """A painted binary mask: white, with a thin fringe of greys."""
    if values.dtype != np.uint8 or levels[-1] != 255 or counts[-1] < counts.sum() / 3:
        return False
    greys = ((values > 0) & (values < 255)).view(np.uint8)
    return cv2.erode(greys, np.ones((3, 3), np.uint8)).sum() <= 0.02 * greys.sum()

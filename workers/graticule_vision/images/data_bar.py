"""Finds the strip of text that an instrument prints along the bottom or top of an image.

A bar is a run of rows of one background level that reaches the border, begins at a straight edge and holds a line of
text. All three are required, so that a dark margin, a mount's edge or a row of particles is left alone.
"""

from collections.abc import Mapping

import cv2
import numpy as np

from graticule_domain.geometry import Box, size_key

_MOST_OF_HEIGHT = 0.3
_MOST_PIXELS = 16_000_000
_SMALLEST_BAR_PX = 8
_LEVEL_TOLERANCE = 22  # JPEG ringing around the text
_INK_CONTRAST = 80
_TEXT_ROW_BACKGROUND = 0.35
_FLAT_ROW = 0.85
_EDGE_JUMP = 0.2
_PROBE_ROWS, _PROBE_COLUMNS = 8, 5
_STRAY_ROWS = 2  # Zeiss leaves a row of the field below its bar.


def find_field(pixels: np.ndarray, crops: Mapping[str, Box] | None = None) -> Box:
    """The part of an image that models see: the crop set for its size, or else all but its data bars."""
    height, width = pixels.shape[:2]
    if crops and (crop := crops.get(size_key(width, height))):
        return crop
    reach = min(int(height * _MOST_OF_HEIGHT), _MOST_PIXELS // width)
    if reach <= _SMALLEST_BAR_PX:
        return Box(0, 0, width, height)
    return Box(0, _bar_height(pixels[:reach]), width, height - _bar_height(pixels[: -reach - 1 : -1]))


def _bar_height(rows: np.ndarray) -> int:
    """Rows of bar in a band whose first row is the image's border."""
    # Most images have no bar, and a few rows are enough to tell.
    if np.ptp(rows[::2]) <= _INK_CONTRAST:
        return 0
    border = _grey(rows[_STRAY_ROWS:_SMALLEST_BAR_PX])
    if _share_near(border, _levels(border)).min() < _TEXT_ROW_BACKGROUND:
        return 0
    # Nor need the rows be read beyond the first that clearly belongs to the field.
    probe = _grey(rows[::_PROBE_ROWS, ::_PROBE_COLUMNS])
    in_field = _share_near(probe, _levels(probe))[1:] < _TEXT_ROW_BACKGROUND * 0.7
    grey = _grey(rows[: (int(np.argmax(np.append(in_field, True))) + 1) * _PROBE_ROWS + 1])
    levels = _levels(grey)
    flatness = _share_near(grey, levels)
    in_bar = flatness >= _TEXT_ROW_BACKGROUND
    in_bar[:_STRAY_ROWS] = True
    run = min(int(np.argmin(np.append(in_bar, False))), len(grey) - 1)
    jump = flatness[:run] - _share_near(grey[1 : run + 1], levels[:run])
    edges = np.flatnonzero((flatness[:run] >= _FLAT_ROW) & (jump >= _EDGE_JUMP)) + 1
    for edge in edges[edges >= _SMALLEST_BAR_PX][::-1]:
        background = int(np.median(levels[:edge]))
        ruled = flatness[:edge] >= _FLAT_ROW
        on_background = _share_near(grey[:edge], np.full(edge, background)) >= _TEXT_ROW_BACKGROUND
        if (ruled | on_background)[_STRAY_ROWS:].all() and _holds_text(grey[:edge], background):
            return int(edge)
    return 0


def _grey(rows: np.ndarray) -> np.ndarray:
    rows = np.ascontiguousarray(rows)
    return rows if rows.ndim == 2 else cv2.cvtColor(rows, cv2.COLOR_RGB2GRAY)


def _levels(grey: np.ndarray) -> np.ndarray:
    """Each row's median, from a sample of its columns."""
    sample = np.sort(grey[:, :: max(1, grey.shape[1] // 96)].astype(np.int32), axis=1)
    return sample[:, sample.shape[1] // 2]


def _share_near(grey: np.ndarray, levels: np.ndarray) -> np.ndarray:
    distance = cv2.absdiff(grey, np.repeat(levels.astype(np.uint8)[:, None], grey.shape[1], axis=1))
    return (
        cv2.reduce((distance <= _LEVEL_TOLERANCE).view(np.uint8), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]
        / grey.shape[1]
    )


def _holds_text(bar: np.ndarray, background: int) -> bool:
    distance = np.abs(bar.astype(np.int16) - background)
    ink = distance > _INK_CONTRAST
    # Print is ink or background; a specimen has the shades between.
    inked = int(np.count_nonzero(ink))
    if np.count_nonzero(distance > _LEVEL_TOLERANCE) - inked > max(2 * inked, 0.1 * ink.size):
        return False
    _, _, stats, _ = cv2.connectedComponentsWithStats(ink.view(np.uint8))
    _, top, width, height, area = stats[1:].T
    glyphs = (height >= 4) & (top > 0) & (top + height < len(bar)) & (width <= 8 * height)
    # Letters are strokes; particles fill their outline.
    glyphs &= area < 0.58 * width * height
    return any(np.bincount(line[glyphs], minlength=1).max() >= 3 for line in (top, top + height))

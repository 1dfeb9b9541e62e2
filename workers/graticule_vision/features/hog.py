"""Histograms of oriented gradients."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import BaseModel
from skimage.feature import hog

from graticule_vision.images.previews import resize

_WHOLE_PX, _WHOLE_CELL_PX = 128, 16
_POOLED_PX, _POOLED_CELL_PX = (256, 128, 64), 8


class Hog(BaseModel, frozen=True):
    PICTURED: ClassVar[str] = "its HOG picture"

    name: Literal["hog"] = "hog"
    pooled: bool = True

    def of(self, grey: np.ndarray) -> np.ndarray:
        if not self.pooled:
            return _hog(grey, _WHOLE_PX, _WHOLE_CELL_PX).ravel()
        return np.concatenate([_pooled(_hog(grey, side, _POOLED_CELL_PX)) for side in _POOLED_PX])

    def picture(self, grey: np.ndarray) -> np.ndarray:
        side, cell = (_POOLED_PX[0], _POOLED_CELL_PX) if self.pooled else (_WHOLE_PX, _WHOLE_CELL_PX)
        strokes = _hog(grey, side, cell, visualize=True)[1]
        return (255 * strokes / (np.quantile(strokes, 0.995) + 1e-9)).clip(0, 255).astype(np.uint8)


def _hog(grey: np.ndarray, side_px: int, cell_px: int, **options: bool) -> np.ndarray:
    pixels = resize(grey, side_px, side_px).astype(np.float32)
    return hog(pixels, 9, (cell_px, cell_px), (2, 2), feature_vector=False, **options)


def _pooled(blocks: np.ndarray) -> np.ndarray:
    """A microstructure has no fixed place or direction, so this keeps only how its blocks' histograms are shaped."""
    cells = blocks.reshape(-1, 4, blocks.shape[-1])
    shapes = np.hstack([np.sort(cells[:, 0]), np.abs(np.fft.rfft(cells.sum(1)))])
    return np.concatenate([shapes.mean(0), shapes.std(0), np.sort(cells.mean((0, 1)))])

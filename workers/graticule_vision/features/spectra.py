"""Multifractal spectra by the local density function (Murenin and Ampilova 2021, section 2)."""

from typing import ClassVar, Literal

import cv2
import numpy as np
from pydantic import BaseModel

from graticule_vision.images.previews import fit_within

_SIDE_PX = 512
_SQUARES_PX = np.array([1, 3, 5, 7, 9])
_DENSITIES = (1.0, 3.0)
_BOX_SIZES = 5


class Spectra(BaseModel, frozen=True):
    PICTURED: ClassVar[str] = "its level sets of local density"

    name: Literal["multifractal"] = "multifractal"
    step: float = 0.05

    @property
    def densities(self) -> np.ndarray:
        """The middle of each level set. All images share them, so that a feature means the same in each."""
        return np.arange(_DENSITIES[0] + self.step / 2, _DENSITIES[1], self.step)

    def of(self, grey: np.ndarray) -> np.ndarray:
        """The polar angle of each point of the spectrum."""
        return np.arctan2(
            box_dimensions(self._levels(grey) == np.arange(len(self.densities))[:, None, None]), self.densities
        )

    def picture(self, grey: np.ndarray) -> np.ndarray:
        return (self._levels(grey) * (255 / len(self.densities))).astype(np.uint8)

    def _levels(self, grey: np.ndarray) -> np.ndarray:
        levels = (local_density(fit_within(grey, _SIDE_PX)) - _DENSITIES[0]) // self.step
        return levels.clip(0, len(self.densities) - 1).astype(np.uint8)


def local_density(grey: np.ndarray) -> np.ndarray:
    """The power by which the light in a square around each pixel grows with its side: 2 where it is even."""
    light, logs = grey.astype(np.float32) + 1, np.log(_SQUARES_PX) - np.log(_SQUARES_PX).mean()
    means = (np.log(cv2.blur(light, (side, side)) / light) for side in _SQUARES_PX.tolist())
    return 2 + sum(each * np.float32(weight) for each, weight in zip(means, logs / (logs @ logs), strict=True)).round(5)  # type: ignore[union-attr]


def box_dimensions(sets: np.ndarray) -> np.ndarray:
    """For (sets, height, width) of booleans: the power by which the boxes that each needs grow as they halve."""
    counts = []
    for _ in range(_BOX_SIZES):
        counts.append([np.count_nonzero(each) for each in sets])
        sets = np.pad(sets, [(0, 0), (0, sets.shape[1] % 2), (0, sets.shape[2] % 2)])
        rows = sets[:, ::2] | sets[:, 1::2]
        sets = rows[..., ::2] | rows[..., 1::2]
    return -np.polyfit(np.arange(_BOX_SIZES), np.log2(np.clip(counts, 1, None)), 1)[0]

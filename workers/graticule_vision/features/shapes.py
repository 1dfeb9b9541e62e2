"""The 24 features of a defect's region (Hu, Li, Liu and Liang, sections 1 and 3.1)."""

from typing import ClassVar, Literal

import cv2
import numpy as np
import scipy.special
from pydantic import BaseModel

from graticule_vision.classical.params import Binarisation

_OUTLINE_POINTS = 128
_HARMONICS = [-1, 2, -2, 3, -3, 4, -4]
_LEAST_LEVELS = 6


class Shapes(BaseModel, frozen=True):
    PICTURED: ClassVar[str] = "its binarised region"

    name: Literal["shape"] = "shape"
    binarisation: Binarisation = "adaptive"

    def of(self, grey: np.ndarray) -> np.ndarray:
        """An empty region has zeros for all that describes it."""
        region, (height, width) = self.region(grey), grey.shape
        area = cv2.countNonZero(region)
        geometry = [np.log(grey.size), np.log1p(area), area / grey.size, np.log(width / height)]
        if not area:
            return np.concatenate([geometry, np.zeros(20)])
        # The moments span twenty powers of ten, and the last three change sign with the faintest noise.
        moments = np.log10(np.abs(hu_moments(region)) + 1e-12)
        return np.concatenate([geometry, moments, np.sqrt(fourier_descriptors(region)), _grey_statistics(grey, region)])

    def picture(self, grey: np.ndarray) -> np.ndarray:
        return self.region(grey) * np.uint8(255)

    def region(self, grey: np.ndarray) -> np.ndarray:
        if self.binarisation == "paper":
            return (grey < 90 if grey.mean() < 128 else grey > 140).view(np.uint8)
        values = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1)
        off = values - cv2.blur(values, (max(grey.shape) // 4 | 1,) * 2)
        # Defects are the longer tail, whether dark or light.
        return ((off if (off**3).sum() > 0 else -off) > max(_LEAST_LEVELS, off.std())).view(np.uint8)


def hu_moments(region: np.ndarray) -> np.ndarray:
    return cv2.HuMoments(cv2.moments(region, True)).ravel()


def fourier_descriptors(region: np.ndarray) -> np.ndarray:
    """Of the longest outline, relative to its first harmonic, so that place, size, turn and start do not matter."""
    outline = max(cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len).reshape(-1, 2)
    points = np.append(outline, outline[:1], 0) @ (1, -1j)
    along = np.abs(np.diff(points, prepend=points[0])).cumsum()
    waves = np.abs(np.fft.fft(np.interp(np.linspace(0, along[-1], _OUTLINE_POINTS, endpoint=False), along, points)))
    return waves[_HARMONICS] / (waves[1] + 1e-6)


def _grey_statistics(grey: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Skewness, kurtosis, mean, variance, energy and entropy. Those with long tails are on a log-like scale."""
    shares = cv2.calcHist([grey], [0], region, [256], [0, 256]).ravel().astype(float)
    shares /= shares.sum()
    off = np.arange(256) - (mean := shares @ np.arange(256))
    variance = shares @ off**2 + 1e-6
    skewness, kurtosis = (shares @ off**power / variance ** (power / 2) for power in (3, 4))
    return np.array(
        [
            np.arcsinh(skewness),
            np.log1p(kurtosis),
            mean,
            np.log1p(variance),
            np.log(shares @ shares),
            scipy.special.entr(shares).sum(),
        ]
    )

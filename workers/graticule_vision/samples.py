from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graticule_domain.geometry import Box
from graticule_domain.splits import Subset


@dataclass(frozen=True)
class Sample:
    """An image that is read only when its pixels are needed."""

    digest: str
    """Equal for identical images."""
    crop: Box
    read: Callable[[], np.ndarray]
    """The whole upright image, as `Picture.pixels`."""

    def field(self) -> np.ndarray:
        return self.read()[self.crop.y0 : self.crop.y1, self.crop.x0 : self.crop.x1]


@dataclass(frozen=True)
class Example:
    """A sample with its class."""

    name: str
    sample: Sample
    label: str
    specimen: str = ""
    subset: Subset | None = None
    """Where the upload put it, if anywhere."""
    confirmed: bool = True
    """False for a model's label, which may be trained on but never scored against."""

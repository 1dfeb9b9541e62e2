from typing import NamedTuple

from graticule_domain.errors import Refusal

SMALLEST_CROP_PX = 8


class Box(NamedTuple):
    """A rectangle in pixels of the whole upright image; x1 and y1 are exclusive."""

    x0: int
    y0: int
    x1: int
    y1: int

    @property
    def width(self) -> int:
        return self.x1 - self.x0

    @property
    def height(self) -> int:
        return self.y1 - self.y0


def size_key(width: int, height: int) -> str:
    """Names an image size in a table of crops."""
    return f"{width}x{height}"


def check_crop(crop: Box, width: int, height: int) -> None:
    inside = crop.x0 >= 0 and crop.y0 >= 0 and crop.x1 <= width and crop.y1 <= height
    if not inside or crop.width < min(SMALLEST_CROP_PX, width) or crop.height < min(SMALLEST_CROP_PX, height):
        raise Refusal(
            f"The crop must lie inside the {width} × {height} image and keep at least {SMALLEST_CROP_PX} pixels "
            "each way. Cut off less."
        )

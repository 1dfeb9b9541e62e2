import math
from typing import NamedTuple

from graticule_domain.errors import Refusal

SMALLEST_CROP_PX = 8
TILE_PX = 512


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


def tile_number(width: int, height: int, level: int, column: int, row: int) -> int | None:
    """A tile's place in a pyramid. Level 0 is full size, and each next one is half as large, down to a single tile."""
    number = 0
    for _ in range(level):
        if max(width, height) <= TILE_PX:
            return None
        number += math.ceil(width / TILE_PX) * math.ceil(height / TILE_PX)
        width, height = math.ceil(width / 2), math.ceil(height / 2)
    inside = column * TILE_PX < width and row * TILE_PX < height
    return number + row * math.ceil(width / TILE_PX) + column if inside else None

"""Finds objects that no detection accounts for."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from graticule_domain.geometry import Box
from graticule_vision.images.previews import resize
from graticule_vision.one_shot.patches import SAME_THING, Patches, PatchReader, grid_of, like_the_bench
from graticule_vision.regions import Region, without_holes, without_specks

_SHORTEST_PART_SHARE = 0.09
"""Of a tile's width: about three patches."""
_MOST_TILES_ACROSS = 4
_HALO_CELLS = 2
_FEWEST_CELLS = 4
_FEWEST_PART_CELLS = 6
_SOME_LIKENESS, _CLEAR_LEAD = 0.55, 0.05
_FAINTEST_STEP = 5
"""In grey levels, within a cell's width."""


def find_strangers(
    reader: PatchReader, known: np.ndarray, photo: np.ndarray, parts: Sequence[Region], shortest_px: float
) -> list[Box]:
    """A stranger is unlike most of the photo and unlike the references' backgrounds, whose patches are `known`.

    The bench's surroundings may show in the photo's corners, and are no strangers.
    """
    tiles_across, taken, free = _cells(photo, parts, shortest_px)
    rows, columns = free.shape
    to_cells = np.divide((columns, rows), photo.shape[1::-1])
    if _is_plain(photo, free):
        return []
    grid = reader.read(photo, tiles_across)
    bench = grid[free] if free.mean() > 0.1 else grid[taken == 0]
    if not len(bench):
        return []
    odd = ~like_the_bench(grid, bench) & free
    odd[odd] = (grid[odd] @ known.T).max(1, initial=0) < SAME_THING
    _, _, stats, _ = cv2.connectedComponentsWithStats(odd.view(np.uint8))
    return [
        Box.around((np.array([x, y, x + across, y + down]) / np.tile(to_cells, 2)).tolist())
        for x, y, across, down, cells in stats[1:].tolist()
        if cells >= _FEWEST_CELLS and not _is_surroundings(Box(x, y, x + across, y + down), columns, rows)
    ]


def find_overlooked(
    reader: PatchReader, patches: Patches, photo: np.ndarray, parts: Sequence[Region], shortest_px: float
) -> list[Region]:
    """Stretches beside the found parts that are more like the references than like anything around those."""
    tiles_across, _, free = _cells(photo, parts, shortest_px)
    if _is_plain(photo, free):
        return []
    grid = reader.read(photo, tiles_across)
    of_parts, known = ((grid @ each.T).max(2, initial=_SOME_LIKENESS) for each in (patches.of_parts, patches.known))
    lead = of_parts - known
    count, blobs = cv2.connectedComponents((free & (lead > _CLEAR_LEAD)).view(np.uint8), connectivity=4)
    regions = []
    for blob in (blobs == number for number in range(1, count)):
        if blob.sum() >= _FEWEST_PART_CELLS:
            level = cv2.resize(lead * blob, photo.shape[1::-1]) > 0.6 * np.median(lead[blob])
            regions.append(Region.of(without_holes(without_specks(level).view(np.uint8), np.inf), 0, 0))
    return [each for each in regions if each]


def _cells(photo: np.ndarray, parts: Sequence[Region], shortest_px: float) -> tuple[int, np.ndarray, np.ndarray]:
    """How many tiles across to read the photo in, the patches that parts cover, and those well clear of them."""
    height, width = photo.shape[:2]
    tiles_across = min(math.ceil(_SHORTEST_PART_SHARE * max(height, width) / shortest_px), _MOST_TILES_ACROSS)
    taken = np.zeros(grid_of(photo, tiles_across), np.uint8)
    to_cells = np.divide(taken.shape[::-1], (width, height))
    for part in parts:
        x, y = ((cv2.findNonZero(part.mask).reshape(-1, 2)[::5] + part.box[:2]) * to_cells).astype(int).T
        taken[y, x] = 1
    halo = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _HALO_CELLS + 1,) * 2)
    return tiles_across, taken, cv2.dilate(taken, halo) == 0


def _is_plain(photo: np.ndarray, free: np.ndarray) -> bool:
    """An object has an edge, so a bare board needs no network to say that it holds none."""
    rows, columns = free.shape
    steps = cv2.morphologyEx(resize(photo, 2 * columns, 2 * rows), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    edged = free & (steps.reshape(rows, 2, columns, -1).max((1, 3)) >= _FAINTEST_STEP)
    return int(edged.sum()) < _FEWEST_CELLS


def _is_surroundings(box: Box, columns: int, rows: int) -> bool:
    """What lies past a bench's straight edge meets two sides of the photo, so it reaches a corner.

    A thin sliver may stop one cell short.
    """
    gap = min(box.x0, columns - box.x1) + min(box.y0, rows - box.y1)
    depth = box.width if box.x0 == 0 or box.x1 == columns else box.height
    return gap == 0 or (gap == 1 and depth <= 2)

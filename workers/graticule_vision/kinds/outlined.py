"""A report's pictures of found, missed and false objects."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from graticule_domain.reports import Figure
from graticule_vision.images.previews import encode_jpeg, fit_within
from graticule_vision.kinds.matching import Matching
from graticule_vision.regions import Region
from graticule_vision.samples import Example, Sample

_SIDE_PX = 1536
FOUND, _MISSED, _FALSE = (86, 180, 233), (255, 176, 0), (255, 64, 200)


def outlined_figure(
    sample: Sample, layers: Sequence[tuple[Sequence[Region], tuple[int, int, int]]], caption: str, file: Path
) -> Figure:
    """Mistakes are filled as well as outlined, so that they show without their colour."""
    image = sample.read()
    shown = fit_within(image, _SIDE_PX)
    scale = shown.shape[1] / image.shape[1]
    canvas = cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB) if shown.ndim == 2 else shown.copy()
    for regions, colour in layers:
        rings = [
            ((contour + region.box[:2]) * scale).round().astype(np.int32)
            for region in regions
            for contour in cv2.findContours(region.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        ]
        if colour != FOUND:
            canvas = cv2.addWeighted(canvas, 0.55, cv2.fillPoly(canvas.copy(), rings, colour), 0.45, 0)
        cv2.polylines(
            canvas,
            rings,
            True,
            colour,
            (1 if colour == FOUND else 2) + (max(canvas.shape) > _SIDE_PX // 2),
            cv2.LINE_AA,
        )
    file.write_bytes(encode_jpeg(canvas))
    return Figure(name=file.name, caption=caption)


def mistakes_figure(example: Example, matching: Matching, reasons: Sequence[str], file: Path) -> Figure:
    layers = [(matching.found, FOUND), (matching.missed, _MISSED), (matching.false, _FALSE)]
    return outlined_figure(example.sample, layers, " ".join([f"{example.name}: {matching}.", *reasons]), file)

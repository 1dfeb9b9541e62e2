"""LabelMe: a JSON file of shapes for each image."""

import base64
import math
from collections import defaultdict
from typing import Any

import numpy as np

from graticule_domain.labels import Piece
from graticule_vision.formats.drawings import Drawing, stated_size
from graticule_vision.formats.outlines import ellipse, trace
from graticule_vision.images.decoding import read_mask


def recognises(content: Any) -> bool:
    return isinstance(content, dict) and "shapes" in content


def read(content: dict[str, Any]) -> Drawing:
    drawing = Drawing(
        str(content.get("imagePath") or ""), stated_size(content.get("imageWidth"), content.get("imageHeight"))
    )
    # Shapes of one class and group are the pieces of one object.
    objects = defaultdict(list)
    for number, shape in enumerate(content["shapes"], 1):
        group = shape.get("group_id")
        objects[str(shape.get("label") or ""), str(group), number if group is None else 0].append((number, shape))
    for (label, *_), ((number, first), *others) in objects.items():
        with drawing.reading(f"Shape {number}"):
            if first.get("shape_type") == "rectangle" and not others:
                drawing.add(label, box=_corners(first))
            else:
                drawing.add(
                    label, outline=[piece for _, shape in [(number, first), *others] for piece in _pieces(shape)]
                )
    return drawing


def _corners(shape: dict[str, Any]) -> list[float]:
    points = np.array(shape["points"], float)
    return [*points.min(0).tolist(), *points.max(0).tolist()]


def _pieces(shape: dict[str, Any]) -> list[Piece]:
    match shape.get("shape_type") or "polygon":
        case "polygon" | "linestrip" | "oriented_rectangle":
            return [[[float(value) for x, y in shape["points"] for value in (x, y)]]]
        case "rectangle":
            x0, y0, x1, y1 = _corners(shape)
            return [[[x0, y0, x1, y0, x1, y1, x0, y1]]]
        case "circle":
            (x, y), rim = shape["points"]
            return [[ellipse(x, y, math.dist((x, y), rim), math.dist((x, y), rim))]]
        case "mask":
            left, top, *_ = _corners(shape)
            return trace(np.atleast_3d(read_mask(base64.b64decode(shape["mask"])))[..., 0] > 0, int(left), int(top))
        case other:
            raise ValueError(f"a {other} has no area")

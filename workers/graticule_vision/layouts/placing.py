"""Puts a drawing on the right pixels of the upright image, whichever way its labelling tool saw that image."""

from collections.abc import Callable

import numpy as np

from graticule_domain.errors import Refusal
from graticule_domain.labels import LabelFrame, LabelledObject, clipped
from graticule_domain.names import counted
from graticule_vision.formats.drawings import Drawing
from graticule_vision.images.orientation import is_turned, swaps_axes, upright_points

_SLACK = 1.02


def place(drawing: Drawing, size: tuple[int, int], orientation: int, frame: LabelFrame) -> list[LabelledObject]:
    """Adds to the drawing's warnings whatever had to be assumed."""
    stored_size = size[::-1] if swaps_axes(orientation) else size
    as_stored = is_turned(orientation) and _saw_stored(drawing, size, stored_size, frame)
    seen = stored_size if as_stored else size
    scale = np.array(seen if drawing.relative else (1, 1), float)
    if drawing.size and drawing.size != seen:
        if not _same_shape(drawing.size, seen):
            raise Refusal(
                f"Its labels are for a {drawing.size[0]} × {drawing.size[1]} image, and this one is {size[0]} × "
                f"{size[1]}. Upload the image that was labelled."
            )
        drawing.warnings.append(f"It was labelled at {drawing.size[0]} × {drawing.size[1]}, so its labels were scaled.")
        scale = np.divide(seen, drawing.size)

    def move(values: list[float]) -> list[float]:
        points = np.reshape(values, (-1, 2)) * scale
        return (upright_points(points, orientation, *size) if as_stored else points).ravel().tolist()

    shapes = [_moved(each, move) for each in drawing.objects] if as_stored or (scale != 1).any() else drawing.objects
    placed = [inside for each in shapes if (inside := clipped(each, *size))]
    if lost := len(shapes) - len(placed):
        drawing.warnings.append(f"Left out {counted(lost, 'object')} with no area inside the image. Check its labels.")
        drawing.incomplete |= any(each.box[0] >= size[0] or each.box[1] >= size[1] for each in shapes) or not placed
    return placed


def _saw_stored(drawing: Drawing, size: tuple[int, int], stored_size: tuple[int, int], frame: LabelFrame) -> bool:
    if drawing.size:
        upright, stored = (_same_shape(drawing.size, each) for each in (size, stored_size))
    elif drawing.relative or not drawing.objects:
        upright = stored = True
    else:
        reach = np.max([each.box[2:] for each in drawing.objects], axis=0)
        upright, stored = (bool((reach <= np.multiply(each, _SLACK)).all()) for each in (size, stored_size))
    if upright != stored and (drawing.size or frame == LabelFrame.AUTO):
        return stored
    if frame == LabelFrame.AUTO and drawing.objects:
        drawing.warnings.append(
            "The camera stored it turned, and its labels do not say which way they were drawn. They were taken as "
            "upright. If they are misplaced, add the labels again with 'Labels were drawn on: the image as stored'."
        )
    return frame == LabelFrame.STORED


def _same_shape(first: tuple[int, int], second: tuple[int, int]) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) < 0.01


def _moved(shape: LabelledObject, move: Callable[[list[float]], list[float]]) -> LabelledObject:
    outline = [[move(ring) for ring in piece] for piece in shape.outline]
    return shape.model_copy(update={"box": tuple(move(list(shape.box))), "outline": outline})

"""COCO: boxes, polygons in several pieces, and run lengths."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from graticule_domain.labels import LabelledObject, Piece
from graticule_vision.formats.drawings import Drawing, Drawn, stated_size
from graticule_vision.formats.outlines import area_px2, to_rle, trace_rle


def recognises(content: Any) -> bool:
    return isinstance(content, dict) and "images" in content and "annotations" in content


def read(content: dict[str, Any]) -> list[Drawing]:
    names = {str(each["id"]): str(each["name"]) for each in content.get("categories") or []}
    drawings = {
        str(each["id"]): Drawing(str(each["file_name"]), stated_size(each.get("width"), each.get("height")))
        for each in content["images"]
    }
    if len(drawings) < len(content["images"]):
        raise ValueError("two images have the same id")
    for number, annotation in enumerate(content["annotations"], 1):
        if (drawing := drawings.get(str(annotation["image_id"]))) is None:
            raise ValueError(f"annotation {number} is for image {annotation['image_id']}, which is not listed")
        with drawing.reading(f"Annotation {annotation.get('id', number)}"):
            if names and str(annotation["category_id"]) not in names:
                raise ValueError(f"category {annotation['category_id']} is not listed")
            label, crowd = names.get(str(annotation.get("category_id")), ""), bool(int(annotation.get("iscrowd") or 0))
            if outline := _outline(annotation.get("segmentation"), drawing):
                drawing.add(label, outline=outline, crowd=crowd)
            else:
                x, y, width, height = map(float, annotation["bbox"])
                drawing.add(label, box=(x, y, x + width, y + height), crowd=crowd)
    return list(drawings.values())


def write(images: Iterable[Drawn], classes: Sequence[str]) -> Iterator[tuple[str, str]]:
    ids = {name: number for number, name in enumerate(classes, 1)}
    listed = []
    annotations: list[str] = []
    for image_id, image in enumerate(images, 1):
        listed.append({"id": image_id, "file_name": image.path, "width": image.width, "height": image.height})
        for each in image.objects:
            keys = {"id": len(annotations) + 1, "image_id": image_id, "category_id": ids[each.label]}
            annotations.append(json.dumps(keys | _geometry(each, image)))
    head = {
        "info": {},
        "licenses": [],
        "categories": [{"id": ids[name], "name": name} for name in classes],
        "images": listed,
    }
    yield "annotations.json", f'{json.dumps(head)[:-1]}, "annotations": [{", ".join(annotations)}]}}'


def _outline(segmentation: Any, drawing: Drawing) -> list[Piece]:
    if isinstance(segmentation, dict):
        height, width = map(int, segmentation["size"])
        if (width, height) != (drawing.size or (width, height)):
            raise ValueError(f"its mask is {width} × {height}, unlike its image")
        drawing.size = width, height
        return trace_rle(segmentation["counts"], height, width)
    rings = [segmentation] if segmentation and not isinstance(segmentation[0], list) else segmentation or []
    # COCO itself has pieces of one or two points, which cover nothing.
    return [[[float(value) for value in ring]] for ring in rings if len(ring) >= 6]


def _geometry(shape: LabelledObject, image: Drawn) -> dict[str, Any]:
    x0, y0, x1, y1 = shape.box
    needs_mask = shape.outline and (shape.crowd or any(len(piece) > 1 for piece in shape.outline))
    return {
        "bbox": [x0, y0, round(x1 - x0, 3), round(y1 - y0, 3)],
        "area": area_px2(shape.outline) if shape.outline else (x1 - x0) * (y1 - y0),
        "iscrowd": int(shape.crowd),
        "segmentation": to_rle(shape.outline, image.width, image.height)
        if needs_mask
        else [each[0] for each in shape.outline],
    }

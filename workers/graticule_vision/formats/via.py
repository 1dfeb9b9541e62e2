"""The VGG Image Annotator, versions 1 and 2: projects, and JSON or CSV exports."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from graticule_domain.labels import LabelledObject
from graticule_vision.formats.drawings import Drawing, Drawn
from graticule_vision.formats.outlines import ellipse, joined

_CLASS_ATTRIBUTES = ("class", "label", "classname", "category", "type")


def recognises(content: Any) -> bool:
    files = _files(content)
    return bool(files) and all(isinstance(each, dict) and "regions" in each for each in files)


def read(content: Any) -> list[Drawing]:
    files = _files(content)
    regions = [_values(file["regions"] or []) for file in files]
    attribute, doubt = _class_attribute([region.get("region_attributes") or {} for each in regions for region in each])
    defined = content.get("_via_attributes", {}).get("region", {}) if isinstance(content, dict) else {}
    options = defined.get(attribute, {}).get("options") or {}
    drawings = []
    for file, own in zip(files, regions, strict=True):
        drawings.append(drawing := Drawing(str(file["filename"])))
        for number, region in enumerate(own, 1):
            with drawing.reading(f"Region {number}"):
                label = _chosen((region.get("region_attributes") or {}).get(attribute), options)
                _add(drawing, label, region["shape_attributes"])
        if not own:
            drawing.warnings.append(
                "It has no regions, so it counts as an image with nothing in it. VIA also lists images that nobody has "
                "labelled yet; if this is one, mark it as a draft."
            )
    if doubt:
        drawings[0].warnings.append(doubt)
    return drawings


def from_csv(text: str) -> list[dict[str, Any]]:
    """A CSV export, in the shape of a JSON one."""
    files: dict[str, list[Any]] = defaultdict(list)
    for row in csv.DictReader(io.StringIO(text.lstrip("#"), newline="")):
        region = {
            "shape_attributes": json.loads(row["region_shape_attributes"]),
            "region_attributes": json.loads(row["region_attributes"]),
        }
        files[row["filename"]] += [region] if region["shape_attributes"] else []
    return [{"filename": name, "regions": regions} for name, regions in files.items()]


def write(images: Iterable[Drawn], classes: Sequence[str]) -> Iterator[tuple[str, str]]:
    files = []
    for image in images:
        name = image.path.rpartition("/")[2]
        regions = [
            {"shape_attributes": _shape(each), "region_attributes": {"class": each.label}} for each in image.objects
        ]
        file = {"filename": name, "size": image.size_bytes, "regions": regions, "file_attributes": {}}
        files.append(f"{json.dumps(f'{name}{image.size_bytes}')}: {json.dumps(file)}")
    if files:
        yield "via.json", f"{{{', '.join(files)}}}"


def _values(collection: Any) -> list[Any]:
    return list(collection.values() if isinstance(collection, dict) else collection)


def _files(content: Any) -> list[Any]:
    if isinstance(content, dict):
        content = content.get("_via_img_metadata", content)
    return _values(content) if isinstance(content, dict | list) else []


def _class_attribute(attributes: Sequence[dict[str, Any]]) -> tuple[str, str]:
    """The attribute that holds the class, and a warning if that is a guess."""
    values = defaultdict(list)
    for each in attributes:
        for name, value in each.items():
            if chosen := _chosen(value, {}):
                values[name].append(chosen)
    by_key = {"".join(filter(str.isalpha, name.casefold())): name for name in values}
    if usual := next((by_key[key] for key in _CLASS_ATTRIBUTES if key in by_key), None):
        return usual, ""
    # A class is given for most regions and, unlike a serial number or a comment, repeats.
    best = min(values, key=lambda name: (-len(values[name]), len(set(values[name]))), default="")
    doubt = f"Of several attributes, '{best}' was taken as the class. If that is wrong, name the right one 'class'."
    return best, doubt if len(values) > 1 else ""


def _chosen(value: Any, options: dict[str, Any]) -> str:
    """Text, a dropdown's option, or a checkbox's ticked options. A numbered option is known by its description."""
    keys = (
        [key for key, ticked in value.items() if ticked]
        if isinstance(value, dict)
        else []
        if value is None
        else [value]
    )
    names = (str(key).strip() for key in keys)
    return "+".join(sorted(str(options.get(name) or name) if name.isdecimal() else name for name in names))


def _add(drawing: Drawing, label: str, shape: dict[str, Any]) -> None:
    def numbers(*keys: str) -> list[float]:
        return [float(shape[key]) for key in keys]

    match shape["name"]:
        case "rect":
            x, y, width, height = numbers("x", "y", "width", "height")
            drawing.add(label, box=(x, y, x + width, y + height))
        case "circle":
            drawing.add(label, outline=[[ellipse(*numbers("cx", "cy", "r", "r"))]])
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            drawing.add(label, outline=[[ellipse(x, y, across, down, float(shape.get("theta") or 0))]])
        case "polygon" | "polyline":
            if len(shape["all_points_x"]) != len(shape["all_points_y"]):
                raise ValueError("it has unequal numbers of x and y")
            points = zip(shape["all_points_x"], shape["all_points_y"], strict=True)
            drawing.add(label, outline=[[[float(value) for point in points for value in point]]])
        case other:
            raise ValueError(f"a {other} has no area")


def _shape(shape: LabelledObject) -> dict[str, Any]:
    if shape.outline:
        ring = joined(shape.outline)
        return {"name": "polygon", "all_points_x": ring[::2], "all_points_y": ring[1::2]}
    x0, y0, x1, y1 = shape.box
    return {"name": "rect", "x": x0, "y": y0, "width": round(x1 - x0, 3), "height": round(y1 - y0, 3)}

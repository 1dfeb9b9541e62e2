"""YOLO: a text file for each image, with boxes or polygons as shares of its size."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

import numpy as np
import yaml

from graticule_domain.uploads import suffix_of
from graticule_vision.formats.drawings import Drawing, Drawn
from graticule_vision.formats.outlines import joined

_MOST_OVERSHOOT = 0.5
_YAML_CHARACTERS = 1_000_000


def names_classes(path: str) -> bool:
    return PurePosixPath(path).name.lower() == "classes.txt" or suffix_of(path) in (".names", ".yaml", ".yml")


def read_classes(path: str, text: str) -> dict[int, str]:
    if suffix_of(path) in (".txt", ".names"):
        return dict(enumerate(line.strip() for line in text.splitlines() if line.strip()))
    if len(text) > _YAML_CHARACTERS:
        raise ValueError("it is too long for a list of classes")
    # The base loader keeps every name as text: a class called "no" or "010" stays that.
    names = yaml.load(text, yaml.BaseLoader)["names"]
    numbered = {int(key): name for key, name in names.items()} if isinstance(names, dict) else dict(enumerate(names))
    if isinstance(names, str) or not all(isinstance(name, str) for name in numbered.values()):
        raise ValueError("'names' is not a list of names")
    return numbered


def recognises(text: str) -> bool:
    """An empty file is YOLO's way to say that an image has no objects."""
    return not text.strip() or bool(re.search(r"^[ \t]*\S+([ \t]+-?[\d.,][\d.,eE+-]*){4}", text, re.MULTILINE))


def read(text: str, classes: Mapping[int, str], keypoints: bool) -> Drawing:
    drawing = Drawing(relative=True)
    for number, line in enumerate(text.splitlines(), 1):
        if not (cells := line.partition("#")[0].replace(",", ".").split()):
            continue
        with drawing.reading(f"Line {number}"):
            index, *values = map(float, cells[:5] if keypoints else cells)
            if not index.is_integer() or index < 0 or (classes and index not in classes):
                raise ValueError(f"class {cells[0]} is not in the list of classes")
            if not all(-_MOST_OVERSHOOT <= value <= 1 + _MOST_OVERSHOOT for value in values):
                raise ValueError("its values are not shares from 0 to 1")
            label = classes.get(int(index), f"class {index:.0f}")
            # A saved prediction has its score as a last value.
            if len(values) in (4, 5):
                x, y, width, height = values[:4]
                drawing.add(label, box=(x - width / 2, y - height / 2, x + width / 2, y + height / 2))
            elif len(values) >= 6:
                drawing.add(label, outline=[[values[: len(values) // 2 * 2]]])
            else:
                raise ValueError("it is neither a box nor a polygon")
    return drawing


def write(images: Iterable[Drawn], classes: Sequence[str]) -> Iterator[tuple[str, str]]:
    numbers = {name: number for number, name in enumerate(classes)}
    folder = "images"
    for image in images:
        lines = []
        for each in image.objects:
            x0, y0, x1, y1 = each.box
            points = joined(each.outline) if each.outline else [(x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0]
            shares = (np.reshape(points, (-1, 2)) / (image.width, image.height)).ravel()
            lines.append(f"{numbers[each.label]} {' '.join(f'{share:.10f}'.rstrip('0') + '0' for share in shares)}\n")
        folder = image.path.partition("/")[0]
        yield f"labels/{PurePosixPath(image.path).stem}.txt", "".join(lines)
    yield "classes.txt", "".join(f"{name}\n" for name in classes)
    yield "data.yaml", yaml.safe_dump({"train": folder, "val": folder, "names": list(classes)}, allow_unicode=True)

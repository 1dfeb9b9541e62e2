"""Recognises each file of object labels, and gives its drawings to their images."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from graticule_domain.errors import Refusal
from graticule_domain.labels import LabelFrame
from graticule_domain.names import counted
from graticule_domain.uploads import is_image, suffix_of
from graticule_vision.formats import coco, labelme, masks, object_table, via, voc, yolo
from graticule_vision.formats.drawings import Drawing
from graticule_vision.formats.text import decoded
from graticule_vision.images.decoding import read_mask
from graticule_vision.layouts.contents import ImageFile, LabelFile, NotLabels, Problems
from graticule_vision.layouts.file_names import VOC_MASK_FOLDERS, FileIndex, NoSuchImage, in_folder
from graticule_vision.layouts.placing import place

# Where an image is labelled twice, the format that can say more comes first.
_ORDER = (".json", ".png", ".tif", ".tiff", ".bmp", ".txt", ".xml")


def read_object_labels(
    files: Sequence[LabelFile],
    index: FileIndex,
    frame: LabelFrame,
    earlier_classes: Mapping[int, str],
    problems: Problems,
) -> Mapping[int, str]:
    """Returns the list of classes, which later uploads without one will use."""
    lists = [file for file in files if yolo.names_classes(file.path)]
    class_lists = _class_lists(lists, problems) or ({".": earlier_classes} if earlier_classes else {})
    keypoints = any(file.size_bytes < 1 << 20 and b"kpt_shape" in file.read() for file in lists if class_lists)
    sources: dict[ImageFile, str] = {}
    repeats = defaultdict(list)
    labels = [file for file in files if not yolo.names_classes(file.path)]
    if lists and not labels:
        problems.warn(lists[0].path, "It came without label files, so no class was renamed. Add it with the labels.")

    def precedence(file: LabelFile) -> tuple[object, ...]:
        by_class = "segmentationclass" in file.path.casefold()
        return (
            not index.has_images_beside(file.path),
            by_class,
            (*_ORDER, suffix_of(file.path)).index(suffix_of(file.path)),
        )

    for file in sorted(labels, key=precedence):
        with problems.reading(file.path):
            for drawing, named_after_image in _drawings(file, _nearest(class_lists, file.path), keypoints):
                try:
                    image = _image_of(drawing, file, named_after_image, index)
                    if sources.setdefault(image, file.path) != file.path or image.objects is not None:
                        repeats[suffix_of(file.path)].append((file.path, image))
                    elif image.size:
                        _apply(drawing, image, frame)
                except Refusal as refusal:
                    drawing.warnings.append(refusal.message)
                for warning in drawing.warnings:
                    problems.warn(file.path, warning if named_after_image else f"{drawing.image}: {warning}")
    for (path, image), *others in repeats.values():
        problems.warn(
            path,
            f"Labels for {counted(len(others) + 1, 'image')} were given twice, and the second ones were not used: "
            f"{image.path} is also in {sources[image]}. Upload one set of labels.",
        )
    if not class_lists and (unnamed := [path for path in sources.values() if suffix_of(path) == ".txt"]):
        problems.warn(
            unnamed[0],
            "There is no classes.txt or data.yaml, so classes are named by number. Add the labels again with one.",
        )
    return next(iter(class_lists.values()), {})


def _apply(drawing: Drawing, image: ImageFile, frame: LabelFrame) -> None:
    assert image.size
    if image.pages > 1:
        raise Refusal(f"{image.path} has {image.pages} pages, and the labels do not say which. Label single pages.")
    image.objects = place(drawing, image.size, image.orientation, frame)
    image.incomplete = drawing.incomplete


def _image_of(drawing: Drawing, file: LabelFile, named_after_image: bool, index: FileIndex) -> ImageFile:
    """A file's own name outranks the one inside it, which tools leave unchanged when files are renamed."""
    if named_after_image:
        try:
            return index.partner(file.path)
        except NoSuchImage:
            if not drawing.image:
                raise
    return index.find(drawing.image, file.path)


def _drawings(file: LabelFile, classes: Mapping[int, str], keypoints: bool) -> Iterator[tuple[Drawing, bool]]:
    """Each with whether its file holds a single image's labels, and so may be named after it."""
    suffix, content = suffix_of(file.path), file.read()
    if is_image(file.path):
        yield (
            masks.read(read_mask(content), list(classes.values()), in_folder(file.path, VOC_MASK_FOLDERS)),
            True,
        )
    elif suffix == ".txt":
        if not yolo.recognises(text := decoded(content)):
            raise NotLabels("It was not used, because its lines are not YOLO labels.")
        yield yolo.read(text, classes, keypoints), True
    elif suffix == ".xml":
        yield voc.read(decoded(content)), True
    elif suffix == ".json":
        parsed = json.loads(decoded(content))
        if labelme.recognises(parsed):
            yield labelme.read(parsed), True
        elif reader := next((each for each in (coco, via) if each.recognises(parsed)), None):
            yield from ((drawing, False) for drawing in reader.read(parsed))
        else:
            raise NotLabels("It is JSON, but not COCO, VIA 1 or 2, or LabelMe. Export the labels in one of those.")
    elif suffix == ".csv" and "region_shape_attributes" in (text := decoded(content))[:300]:
        yield from ((drawing, False) for drawing in via.read(via.from_csv(text)))
    else:
        yield from ((drawing, False) for drawing in object_table.read(content, file.path))


def _class_lists(files: Sequence[LabelFile], problems: Problems) -> dict[str, Mapping[int, str]]:
    """By folder."""
    lists: dict[str, Mapping[int, str]] = {}
    for file in files:
        with problems.reading(file.path):
            if not (names := yolo.read_classes(file.path, decoded(file.read()))):
                raise Refusal("It names no classes. Write one on each line, in the order of their numbers.")
            if lists.setdefault(str(PurePosixPath(file.path).parent), names) != names:
                raise Refusal("It names the classes differently from the list beside it, which was used. Keep one.")
    return lists


def _nearest(class_lists: Mapping[str, Mapping[int, str]], path: str) -> Mapping[int, str]:
    above = (class_lists[str(folder)] for folder in PurePosixPath(path).parents if str(folder) in class_lists)
    return next(above, next(iter(class_lists.values()), {}))

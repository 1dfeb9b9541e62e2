import io
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageOps
from pycocotools import mask as coco_mask

from graticule_domain.labels import ExportFormat, LabelledObject, bounds
from graticule_vision.formats.drawings import Drawn
from graticule_vision.formats.outlines import area_px2, to_rle, trace, trace_rle
from graticule_vision.formats.writers import WRITERS
from tests.support.label_files import FORMS, MASK, VOC, coco, compressed, via
from tests.support.layouts import laid_out
from tests.support.pictures import encoded

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
masks = arrays(
    np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12)), elements=st.integers(0, 1), fill=st.nothing()
).filter(np.any)


def drawn(outline, width, height):
    return coco_mask.decode(to_rle(outline, width, height))


def objects(files, **options):
    (image,), problems = laid_out(files, **options)
    return image.objects, problems


@pytest.mark.parametrize("form", FORMS)
def test_every_tools_form_gives_the_same_object(form):
    found, problems = objects(FORMS[form])
    assert ([(each.label, each.box) for each in found], problems) == ([("nut", (10, 30, 50, 50))], "")


@given(masks)
def test_outlines_keep_every_pixel_of_a_mask(mask):
    for outline in (trace(mask), trace_rle(compressed(mask)["counts"], *mask.shape)):
        assert np.array_equal(drawn(outline, *mask.shape[::-1]), mask)
        assert area_px2(outline) == mask.sum()


def test_circles_and_turned_ellipses_keep_their_area_and_direction():
    (circle,), _ = objects({"v.json": via({"name": "circle", "cx": 50, "cy": 50, "r": 20}, {})})
    assert (circle.label, area_px2(circle.outline)) == ("object", pytest.approx(math.pi * 400, rel=1e-4))
    (oval,), _ = objects(
        {"v.json": via({"name": "ellipse", "cx": 50, "cy": 50, "rx": 30, "ry": 5, "theta": math.pi / 4})}
    )
    assert (drawn(oval.outline, 200, 100)[65, 65], drawn(oval.outline, 200, 100)[35, 65]) == (1, 0)


def test_a_crowd_with_a_hole_keeps_both():
    ring = MASK.copy()
    ring[35:45, 20:30] = 0
    (found,), _ = objects({"c.json": coco(segmentation=compressed(ring), iscrowd=1)})
    assert (found.crowd, area_px2(found.outline)) == (True, 700)


def test_a_binary_mask_is_split_into_8_connected_regions_and_a_numbered_one_by_value():
    mask = np.zeros((100, 200), np.uint8)
    mask[0:5, 0:5] = mask[5:9, 5:9] = mask[50:60, 50:60] = 255
    assert [area_px2(each.outline) for each in objects({"masks/a.png": encoded(mask)})[0]] == [41, 100]
    mask[5:9, 5:9] = 7
    for form in (mask, Image.fromarray(mask).convert("P"), np.dstack([mask * 0, mask, 0 * mask])):
        assert sorted(area_px2(each.outline) for each in objects({"masks/a.png": encoded(form)})[0]) == [16, 125]


def test_an_empty_label_file_is_a_negative_example_and_a_missing_one_is_not():
    images, _ = laid_out({"labels/a.txt": ""}, ["images/a.png", "images/b.png"])
    assert [image.objects for image in images] == [[], None]


def test_yolo_values_a_little_outside_are_clipped_and_pixels_are_not_taken_for_shares():
    (image,), problems = laid_out({"labels/a.txt": "0 0.95 0.5 0.12 1.02\n0 100 50 20 20", "classes.txt": "nut"})
    assert ([each.box for each in image.objects], image.incomplete) == ([(178, 0, 200, 100)], True)
    assert "Line 2 was left out (its values are not shares" in problems


def test_labels_follow_their_split_and_never_cross_it():
    files = {
        "train/labels/a.txt": "0 .5 .5 .2 .2",
        "test/labels/a.txt": "",
        "train/labels/b.txt": "",
        "classes.txt": "x",
    }
    images, problems = laid_out(files, ["test/images/a.png", "train/images/a.png", "test/images/b.png"])
    assert [image.objects and len(image.objects) for image in images] == [[], 1, None]
    assert "No image is named 'b'" in problems


def test_labels_never_land_on_a_namesake_from_another_day():
    images = ["s/day1/images/a.png", "s/day2/images/b.png"]
    box = "0 .5 .5 .2 .2"
    for files in (
        {"s/day2/labels/a.txt": box},
        {"c.json": coco("s/day2/images/a.png")},
        {"c.json": coco("D:/day2/a.png")},
    ):
        described, problems = laid_out(files, images)
        assert (described[0].objects, "No image is named" in problems) == (None, True)
    assert laid_out({"s/aug/labels/a.txt": box, "s/day1/labels/a.txt": ""}, images)[0][0].objects == []


def test_a_coco_file_named_after_a_subset_describes_that_subset():
    images, _ = laid_out(
        {"annotations/instances_Train.json": coco()}, ["images/Validation/a.png", "images/Train/a.png"]
    )
    assert [bool(image.objects) for image in images] == [False, True]


@pytest.mark.parametrize(("folder", "count"), [("segmentation/masks", 2), ("VOC/SegmentationObject", 1)])
def test_255_is_a_border_only_in_pascal_vocs_own_folders(folder, count):
    mask = MASK * 7
    mask[60:70, 60:70] = 255
    assert len(objects({f"{folder}/a.png": encoded(mask)})[0]) == count


def test_an_instruments_notes_are_not_labels():
    found, problems = objects({"images/a.txt": "[SemImageFile]\nMag=5", "images/a.xml": VOC})
    assert (len(found), "not YOLO labels" in problems) == (1, True)


def test_a_mask_of_classes_is_read_with_its_list_and_doubted_without():
    mask = np.zeros((100, 200), np.uint8)
    for place in range(4):
        mask[10:20, 30 * place : 30 * place + 10] = 1 + place % 2
    found, _ = objects({"masks/a.png": encoded(mask), "classes.txt": "_background_\npore\ncrack"})
    assert [each.label for each in found] == ["pore", "pore", "crack", "crack"]
    assert "the image is a draft" in objects({"masks/a.png": encoded(mask)})[1]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_drawn_on_the_stored_image_land_on_the_upright_one(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(encoded(MASK, exif=exif)))))
    options = {"size": upright.shape[::-1], "orientation": orientation}
    # A swapped size shows which way the tool saw it. Otherwise the user has to say.
    frame = "auto" if orientation > 4 else "stored"
    for mask, how in ((MASK, frame), (upright, "auto")):
        (found,), _ = objects({"masks/a.png": encoded(mask)}, frame=how, **options)
        assert np.array_equal(drawn(found.outline, *options["size"]), upright)
    (found,), _ = objects(FORMS["YOLO polygon"], frame="stored", **options)
    assert np.array_equal(drawn(found.outline, *options["size"]), upright)
    assert ("do not say which way" in objects(FORMS["YOLO polygon"], **options)[1]) == (orientation > 1)


def test_via_points_that_only_fit_the_stored_image_are_turned():
    shape = {"name": "rect", "x": 150, "y": 0, "width": 40, "height": 10}
    (found,), problems = objects({"v.json": via(shape)}, size=(100, 200), orientation=6)
    assert (found.box, problems) == ((90, 150, 100, 190), "")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.xml": '<!DOCTYPE a [<!ENTITY e "nut">]>' + VOC.partition("?>")[2]}, "XML entities"),
        ({"c.json": "[" * 100_000}, "nested too deeply"),
        ({"c.json": json.dumps(coco())[:-9]}, "It cannot be read: "),
        ({"c.json": coco(width=300)}, "labels are for a 300 × 100 image"),
        ({"c.json": {"hello": 1}}, "not COCO, VIA"),
        ({"masks/a.png": encoded(np.random.default_rng(0).integers(0, 256, (100, 200), np.uint8))}, "not a mask"),
    ],
)
def test_a_bad_label_file_names_its_cause_and_leaves_the_image_unlabelled(files, cause):
    found, problems = objects(files)
    assert found is None
    assert cause in problems


names = st.sampled_from(["nut", "Größe 2", "=1+1", "'-x", "no", "010", 'a,"b"', "珠光体"])
xs, ys = st.integers(0, 1999).map(lambda value: value / 10), st.integers(0, 999).map(lambda value: value / 10)
rings = st.lists(st.tuples(xs, ys), min_size=3, max_size=8).map(
    lambda points: [value for each in points for value in each]
)
outlines = rings.map(lambda ring: [[ring]]) | masks.map(lambda mask: trace(mask, 7, 9))
shapes = st.builds(
    lambda label, outline, bare: LabelledObject(label=label, box=bounds(outline), outline=[] if bare else outline),
    names,
    outlines,
    st.booleans(),
).filter(lambda each: each.box[0] < each.box[2] and each.box[1] < each.box[3])


@pytest.mark.parametrize("format", ExportFormat)
@given(st.lists(st.lists(shapes, max_size=3), min_size=1, max_size=3))
def test_export_then_import_gives_the_same_labels(format, by_image):
    images = [Drawn(f"images/{number}.png", 200, 100, 1, each) for number, each in enumerate(by_image)]
    files = dict(WRITERS[format](images, sorted({each.label for image in images for each in image.objects})))
    again, _ = laid_out(files, [*(image.path for image in images), "images/unlabelled.png"])
    assert again.pop().objects is None
    for before, after in zip(images, again, strict=True):
        for old, new in zip(before.objects, after.objects, strict=True):
            assert (new.label, new.box) == (old.label, pytest.approx(old.box, abs=1e-3))
            assert bool(new.outline) == (bool(old.outline) and format != "csv")
            if new.outline:
                assert np.array_equal(drawn(new.outline, 200, 100), drawn(old.outline, 200, 100))


junk = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=7) | st.dictionaries(st.sampled_from(["name", "size", "counts", "0"]), inner)
    ),
    max_leaves=8,
)


def damaged(content, data):
    if isinstance(content, dict | list) and content and data.draw(st.integers(0, 7)):
        key = data.draw(st.sampled_from(list(content) if isinstance(content, dict) else range(len(content))))
        content = content.copy()
        content[key] = damaged(content[key], data)
        return content
    if isinstance(content, str | bytes) and len(content) > 12:
        content = content.encode() if isinstance(content, str) else content
        place = data.draw(st.integers(0, len(content)))
        return content[:place] + data.draw(st.binary(max_size=4)) + content[place + data.draw(st.integers(0, 9)) :]
    return data.draw(junk)


@settings(max_examples=600)
@given(st.sampled_from(list(FORMS)), st.data())
def test_a_damaged_label_file_gives_sound_objects_or_a_problem(form, data):
    files = dict(FORMS[form])
    name = data.draw(st.sampled_from(list(files)))
    content = damaged(files[name], data)
    files[name] = (
        content if isinstance(content, bytes) else json.dumps(content, default=lambda raw: raw.decode("latin-1"))
    )
    found, problems = objects(files)
    assert found is not None or problems
    for each in found or []:
        x0, y0, x1, y1 = LabelledObject.model_validate_json(each.model_dump_json()).box
        assert 0 <= x0 < x1 <= 200
        assert 0 <= y0 < y1 <= 100

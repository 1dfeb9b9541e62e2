import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image

from graticule.files import transfers
from graticule_vision.images import previews, spool
from tests.support.label_files import FORMS
from tests.support.pictures import encoded, field_png, zipped

pytestmark = pytest.mark.storage

PNG, OTHER, SMALL = field_png(), field_png("network"), encoded(np.full((100, 200), 90, np.uint8))


def messages(dataset):
    return " ".join(f"{each['file']}: {each['message']}" for each in dataset["problems"])


def test_chunks_may_come_in_any_order_and_twice_but_never_change(lab, monkeypatch):
    monkeypatch.setattr(transfers, "CHUNK_BYTES", 30_000)
    files = {"a/1.png": PNG, "empty.txt": b"", "b.zip": zipped({"b/2.png": OTHER})}
    whole = b"".join(files.values())
    announced = [{"path": path, "size": len(content)} for path, content in files.items()]
    upload = lab.post("/uploads", project=lab.project.pk, files=announced).json()

    def put(number, content=None):
        content = content or whole[number * 30_000 : (number + 1) * 30_000]
        return lab.client.put(f"/api/v1/uploads/{upload['id']}/chunks/{number}", content, "application/octet-stream")

    def finish():
        return lab.post("/datasets", project=lab.project.pk, name="x", kind="classification", upload=upload["id"])

    assert [put(number).status_code for number in [*upload["missing"][:0:-1], 1]] == [204] * len(upload["missing"])
    assert "must be 30,000 bytes" in put(0, b"cut").json()["detail"]
    assert "other bytes" in put(1, bytes(30_000)).json()["detail"]
    assert lab.get(f"/uploads/{upload['id']}")["missing"] == [0]
    assert "lacks 1 chunk" in finish().json()["detail"]
    put(0)
    dataset = finish().json()
    lab.work("ingest")
    originals = [b"".join(lab.client.get(each["original_url"]).streaming_content) for each in lab.images(dataset)]
    assert originals == [PNG, OTHER]


def test_an_upload_past_the_limit_is_refused_before_any_byte(lab):
    assert (
        "up to 50 GB"
        in lab.post("/uploads", project=lab.project.pk, files=[{"path": "a.zip", "size": 10**11}]).json()["detail"]
    )


def test_another_projects_upload_cannot_be_used(lab, other_lab):
    upload = lab.post("/uploads", project=lab.project.pk, files=[{"path": "a.png", "size": 0}]).json()
    assert (
        other_lab.post("/datasets", project=other_lab.project.pk, name="x", kind="kit", upload=upload["id"]).status_code
        == 404
    )


@pytest.mark.parametrize(
    ("name", "encoding"), [("Gefüge", "cp850"), ("Gefüge", "utf-8"), ("феррит", "cp866"), ("珠光体", "gbk")]
)
def test_names_survive_a_zip_that_does_not_state_their_encoding(lab, name, encoding):
    stand_in = "X" * len(name.encode(encoding))
    archive = zipped({f"{stand_in}/1.png": SMALL, "b/2.png": PNG}).replace(
        f"{stand_in}/".encode(), f"{name}/".encode(encoding)
    )
    assert set(lab.imported({"a.zip": archive})["classes"]) == {name, "b"}


def test_a_known_path_with_other_bytes_keeps_both_and_inherits_nothing(lab):
    first = lab.imported({"images/a.png": PNG, "labels.csv": b"file,label,specimen\na.png,x,S1"})
    second = lab.imported({"images/a.png": OTHER}, to=first)
    assert [(each["label"], each["specimen"]) for each in lab.images(second)] == [("x", "S1"), (None, None)]
    assert "inherits no labels" in messages(second)
    assert len(lab.images(first, version=1)) == 1
    assert "could be images/a.png or images/a.png" in messages(
        lab.imported({"labels.csv": b"file,label\na.png,y"}, to=first)
    )


def test_dropping_the_folder_again_adds_only_what_is_new_and_keeps_corrections(lab):
    files = {"Pearlite/1.png": PNG, "b/2.png": OTHER}
    dataset = lab.imported(files)
    lab.change(dataset, [dataset["images"]["b/2.png"]], label="corrected")
    dataset = lab.imported(files | {"pearlite /3.png": SMALL}, to=dataset)
    assert (dataset["classes"], dataset["version"]) == ({"Pearlite": 2, "corrected": 1}, 3)
    assert "kept the labels given on the site" in messages(dataset)


def test_labels_and_masters_may_come_after_their_images(lab):
    dataset = lab.imported({"scans/a.png": SMALL, "scans/b.png": PNG, "masters/b.png": OTHER}, kind="cylinder")
    assert (dataset["image_count"], messages(dataset)[:36]) == (2, "scans/a.png: This scan has no master")
    later = {name: text.encode() for name, text in FORMS["YOLO box"].items()} | {
        "masters/a.tif": encoded(np.zeros((9, 9), bool), "TIFF")
    }
    dataset = lab.imported(later, to=dataset)
    assert (dataset["image_count"], dataset["classes"]) == (2, {"nut": 1})
    assert [(bool(each["master"]), each["crop"][3]) for each in lab.images(dataset)] == [(True, 100), (True, 264)]


def test_labels_that_come_later_use_the_earlier_list_of_classes(lab):
    dataset = lab.imported(
        {"images/a.png": SMALL, "labels/a.txt": b"", "classes.txt": b"bolt\nnut"}, kind="segmentation"
    )
    assert lab.imported({"images/b.png": PNG, "labels/b.txt": b"1 .5 .5 .1 .1"}, to=dataset)["classes"] == {"nut": 1}


@pytest.mark.parametrize(
    ("other_files", "kind"),
    [
        ({"good/a.txt": b"0 0.15 0.4 0.2 0.4\n"}, "segmentation"),
        ({"via.csv": FORMS["VIA CSV"]["via.csv"].encode()}, "segmentation"),
        ({"good/a_mask.png": SMALL}, "segmentation"),
        ({"meta.json": b'{"operator": 7}', "good/a.xml": b"<SEM/>", "good/a.txt": b"Mag=500"}, "classification"),
    ],
)
def test_the_kind_is_told_from_what_the_files_hold(lab, other_files, kind):
    dataset = lab.imported({"a.zip": zipped({"good/a.png": SMALL, "bad/b.png": PNG} | other_files)}, kind="auto")
    assert (dataset["kind"], dataset["image_count"], bool(dataset["classes"])) == (kind, 2, True)


def test_ready_cut_patches_are_classed_by_folder(lab):
    assert lab.imported({"p/OK/1.png": SMALL, "p/defect/2.png": PNG}, kind="cylinder")["classes"] == {
        "ok": 1,
        "defect": 1,
    }


PART = {"name": "nut", "quantity": 2, "references": [{"image": "nut.png", "box": [1, 1, 20, 20]}]}


def test_a_recipe_alone_is_a_kit_and_its_references_are_not_counted(lab):
    dataset = lab.imported(
        {"recipe.json": json.dumps({"name": "k", "parts": [PART]}).encode(), "nut.png": SMALL}, kind="kit"
    )
    assert (dataset["image_count"], dataset["problems"]) == (0, [])
    assert lab.client.get(f"/images/{dataset['recipe']['parts'][0]['references'][0]['image']}").status_code == 200


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([PART | {"quantity": -1}], "parts.0.quantity"),
        ([PART, PART | {"name": "Nut"}], "duplicate part name"),
        ([PART | {"references": [{"image": "gone.png"}]}], "No image is named 'gone.png'"),
        ([PART | {"references": [{"image": "nut.png", "box": [0, 0, 201, 5]}]}], "box is outside"),
    ],
)
def test_a_faulty_recipe_is_listed_and_not_used(lab, parts, cause):
    files = {"recipe.json": json.dumps({"parts": parts}).encode(), "references/nut.png": SMALL}
    dataset = lab.imported(files, kind="kit")
    assert (dataset["recipe"], dataset["job"]["state"]) == (None, "succeeded")
    assert cause in messages(dataset)


def test_a_large_image_gets_tiles_that_show_the_right_place_at_every_level(lab, monkeypatch):
    for module in (spool, previews):
        monkeypatch.setattr(module, "LARGE_PIXELS", 100_000)
    pixels = np.zeros((1025, 2300), np.uint8)
    pixels[600:1000, 2100:] = 255
    (image,) = lab.imported({"a.tif": encoded(pixels, "TIFF", compression="tiff_lzw")})["images"].values()

    def tile(*place):
        response = lab.client.get(f"/api/v1/images/{image['id']}/tiles/{'/'.join(map(str, place))}")
        return np.asarray(Image.open(io.BytesIO(b"".join(response.streaming_content)))) if response.streaming else None

    for level, column, row in ((0, 4, 1), (1, 2, 0), (2, 1, 0), (3, 0, 0)):
        assert tile(level, column, row)[(800 >> level) % 512, (2200 >> level) % 512] > 250
    assert (tile(0, 4, 2).shape, tile(3, 0, 0).shape, tile(0, 0, 0).max()) == ((1, 252), (129, 288), 0)
    assert tile(4, 0, 0) is tile(0, 5, 0) is None


@pytest.mark.parametrize("format", ["coco", "yolo", "via", "csv"])
def test_an_export_imports_as_the_same_dataset(lab, format):
    table = "file,specimen,um_per_px,split,note\nx/images/a.png,=S1,0.5,test,@home"
    files = {"x/images/a.png": SMALL, "y/images/a.png": PNG, "y/images/c.png": OTHER, "labels.csv": table.encode()}
    files |= {"x/labels/a.txt": b"0 .5 .5 .25 .5", "y/labels/a.txt": b"", "classes.txt": b"-nut"}
    dataset = lab.imported(files, kind="segmentation")
    lab.change(dataset, [dataset["images"]["x/images/a.png"]], status="draft")
    archive = lab.exported(dataset, format)
    assert ",'=S1,0.5,test,draft,,,'@home" in zipfile.ZipFile(io.BytesIO(archive)).read("labels.csv").decode()

    def facts(dataset):
        keys = ("status", "specimen", "um_per_px", "split", "metadata")
        return sorted(str([*map(each.get, keys), lab.labels(each)["objects"]]) for each in lab.images(dataset))

    assert facts(lab.imported({"export.zip": archive}, kind="auto")) == facts(dataset)


def test_exports_of_classes_kits_and_scans_import_again(lab):
    kit = {"recipe.json": json.dumps({"parts": [PART]}).encode(), "nut.png": SMALL, "images/nut.png": PNG}
    for files in ({"+a/1.png": PNG, "b/1.png": OTHER}, kit, {"scans/a.png": PNG, "masters/a.png": OTHER}):
        first = lab.imported(files, kind="auto")
        again = lab.imported({"export.zip": lab.exported(first, "csv")}, kind="auto")
        shapes = [
            (each["kind"], each["classes"], bool(each["recipe"]), [bool(image["master"]) for image in lab.images(each)])
            for each in (first, again)
        ]
        assert (shapes[0], again["problems"]) == (shapes[1], [])

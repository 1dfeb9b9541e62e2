"""Real files from instruments and labelling tools, through REST."""

import csv
import io
import zipfile

import pytest
from pycocotools.coco import COCO

from tests.support.pictures import zipped


def import_folder(lab, folder, kind="auto"):
    files = {str(path.relative_to(folder.parent)): path.read_bytes() for path in folder.rglob("*.*")}
    return lab.imported({"upload.zip": zipped(files, zipfile.ZIP_STORED)}, kind=kind)


@pytest.mark.parametrize(
    ("name", "kind", "images", "classes"),
    [
        ("micrographs", "classification", 481, 7),
        ("strip", "classification", 900, 6),
        ("textures", "classification", 135, 5),
        ("powder", "segmentation", 5, 1),
        ("ductile-iron", "segmentation", 5, 0),
        ("kit-screws", "kit", 88, 4),
        ("kit-boards", "kit", 35, 4),
        ("pairs", "cylinder", 1000, 6),
    ],
)
def test_every_folder_imports_with_its_stated_counts(lab, real_data, name, kind, images, classes):
    dataset = import_folder(lab, real_data / name, kind if name == "ductile-iron" else "auto")
    assert (dataset["kind"], dataset["image_count"], len(dataset["classes"])) == (kind, images, classes)
    assert [each for each in dataset["problems"] if "same file as" not in each["message"]] == []
    assert dataset["statuses"] == {"complete" if classes else "unlabelled": images}
    listed = dataset["images"].values()
    assert {each["height"] - each["crop"][3] for each in listed} == {38 if name == "micrographs" else 0}
    assert {bool(each["master"]) for each in listed} == {kind == "cylinder"}
    assert [len(part["references"]) for part in (dataset["recipe"] or {"parts": []})["parts"]] == [3] * 4 * (
        kind == "kit"
    )
    assert lab.client.get(f"/datasets/{dataset['id']}/health").status_code == 200


def test_the_powders_1360_particles_survive_an_export_that_pycocotools_loads(lab, real_data, tmp_path):
    dataset = import_folder(lab, real_data / "powder")
    assert dataset["classes"] == {"Powder": 1360}
    assert [each["split"] for each in dataset["images"].values()] == ["test", "train", "train", "train", "train"]
    zipfile.ZipFile(io.BytesIO(lab.exported(dataset, "coco"))).extractall(tmp_path)
    coco = COCO(tmp_path / "annotations.json")
    assert len(coco.anns) == 1360
    assert all((tmp_path / image["file_name"]).exists() for image in coco.imgs.values())
    assert coco.annToMask(coco.anns[1]).sum() == pytest.approx(coco.anns[1]["area"], rel=0.03)


def test_every_instrument_file_has_its_stated_pages_size_and_scale(lab, real_data):
    images = lab.images(import_folder(lab, real_data / "formats"))
    for row in csv.DictReader((real_data / "formats-expected.csv").read_text().splitlines()):
        pages = [
            (each["width"], each["height"], each["um_per_px"])
            for each in images
            if each["name"] == f"formats/{row['file']}"
        ]
        scale = pytest.approx(float(row["um_per_px"]), rel=1e-4) if row["um_per_px"] else None
        assert pages == [(int(row["width"]), int(row["height"]), scale)] * int(row["pages"]), row["file"]

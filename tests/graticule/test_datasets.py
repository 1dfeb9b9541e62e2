import zipfile

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from graticule.datasets.models import Dataset
from graticule_domain import limits
from graticule_vision.images.synthetic import draw_field
from tests.support.pictures import encoded, field_png, zipped

PNG = field_png()


def errors(dataset):
    return {each["file"]: each["message"] for each in dataset["problems"] if each["severity"] == "error"}


def test_a_folder_and_its_zip_import_alike(lab):
    field = draw_field("network", 0)
    files = {f"run/Perlit ä/a.{kind}": encoded(field, kind) for kind in ("PNG", "jpeg", "bmp", "tiff")}
    files |= {"run/network/b.png": PNG, "run/.DS_Store": b"x", "__MACOSX/run/._a.png": b"x", "run/Thumbs.db": b"x"}
    for dataset in (lab.imported(files), lab.imported({"run.ZIP": zipped(files)})):
        assert (dataset["classes"], dataset["problems"]) == ({"Perlit ä": 4, "network": 1}, [])
        assert {tuple(image["crop"]) for image in dataset["images"].values()} == {(0, 0, 320, 240)}
        for image in dataset["images"].values():
            assert lab.client.get(image["preview_url"])["Content-Type"] in ("image/png", "image/jpeg")


def test_bad_files_are_listed_and_the_rest_imports(lab):
    jpeg, tiff = (encoded(draw_field("network", 0), kind) for kind in ("JPEG", "TIFF"))
    bad = {"cut.jpg": jpeg[:-900], "cut.png": PNG[:-900], "cut.tif": tiff[:-900], "text.png": b"text", "none.png": b""}
    bad |= {"../escape.png": PNG, "inner.zip": zipped({"a.png": PNG})}
    dataset = lab.imported({"a.zip": zipped(bad | {"good.png": PNG})})
    assert list(dataset["images"]) == ["good.png"]
    assert set(errors(dataset)) == set(bad)
    assert "cut short" in errors(dataset)["cut.jpg"]


def test_an_upload_of_only_bad_images_fails_and_lists_them(lab):
    dataset = lab.imported({"a.png": b"text"})
    assert (dataset["job"]["state"], dataset["image_count"]) == ("failed", 0)
    assert "a.png: The file is not a readable image" in dataset["job"]["error"]
    assert "did not finish" in lab.client.get(f"/datasets/{dataset['id']}").text


def test_a_damaged_or_oddly_compressed_zip_entry_fails_alone(lab):
    damaged = bytearray(zipped({"a.png": PNG, "b.png": field_png("network")}, zipfile.ZIP_STORED))
    damaged[500] ^= 0xFF
    dataset = lab.imported({"a.zip": bytes(damaged), "b.zip": zipped({"c.png": PNG}, zipfile.ZIP_BZIP2)})
    assert (list(dataset["images"]), sorted(errors(dataset))) == (["b.png"], ["a.png", "c.png"])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "upload is empty"),
        ({"a.png": b""}, "holds no images"),
        ({"a.zip": zipped({})}, "holds no images"),
        ({"labels.csv": b"file,label"}, "holds no images"),
        ({"a.png": PNG, "a.zip": zipped({"a.png": PNG})[:-30]}, "not a complete zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_upload_is_refused_at_once(lab, files, cause):
    response = lab.send(files)
    assert (response.status_code, response["Content-Type"]) == (400, "application/problem+json")
    assert cause in response.json()["detail"]
    assert not Dataset.objects.exists()


def test_a_zip_that_would_explode_is_refused_unopened(lab, monkeypatch):
    monkeypatch.setattr(limits, "ZIP_FREE_BYTES", 1 << 20)
    assert "would expand" in lab.send({"a.zip": zipped({"a.png": bytes(4 << 20)})}).json()["detail"]
    monkeypatch.setattr(limits, "ZIP_ENTRIES", 2)
    assert "entries" in lab.send({"a.zip": zipped({f"{n}.png": b"x" for n in range(3)})}).json()["detail"]


def test_paths_must_pair_up_with_files(lab):
    assert "2 files and 1 paths" in lab.send({"a.png": PNG, "b.png": PNG}, path=["a.png"]).json()["detail"]


def test_changing_a_crop_makes_a_version_and_leaves_the_old_one_as_it_was(lab):
    dataset = lab.imported({"a/1.png": PNG, "b/2.png": PNG, "b/3.png": encoded(np.zeros((50, 60), np.uint8))})

    def set_crop(**body):
        return lab.client.put(f"/api/v1/images/{dataset['images']['a/1.png']['id']}/crop", body, "application/json")

    def crops(**query):
        return [image["crop"] for image in lab.get(f"/datasets/{dataset['id']}/images", **query)["results"]]

    detected, chosen, whole = [0, 0, 320, 240], [10, 0, 320, 200], [0, 0, 60, 50]
    set_crop(crop=chosen)
    set_crop(crop=chosen, same_size=True)
    set_crop(crop=None, same_size=True)
    assert "inside the 320 × 264 image" in set_crop(crop=[0, 0, 321, 10]).json()["detail"]
    assert crops() == crops(version=4) == crops(version=1) == [detected, detected, whole]
    assert crops(version=2) == [chosen, detected, whole]
    assert crops(version=3) == [chosen, chosen, whole]


def test_an_export_keeps_the_crops_of_an_image_and_of_a_size(lab):
    dataset = lab.imported({"a/1.png": PNG, "b/2.png": field_png(seed=2)})
    path, own, of_size = f"/images/{dataset['images']['a/1.png']['id']}/crop", [0, 5, 300, 99], [10, 0, 320, 200]
    lab.put(path, crop=of_size, same_size=True)
    lab.put(path, crop=own)
    again = lab.imported({"export.zip": lab.exported(dataset, "csv")})
    lab.imported({"b/later.png": field_png(seed=3)}, to=again)
    assert [each["crop"] for each in lab.images(again)] == [own, of_size, of_size]


def test_a_tables_crop_for_a_size_reaches_earlier_images_without_one_of_their_own(lab):
    dataset = lab.imported({f"a/{n}.png": field_png(seed=n) for n in (1, 2, 3)})
    own, of_size = [0, 5, 300, 99], [10, 0, 320, 200]
    lab.put(f"/images/{dataset['images']['a/1.png']['id']}/crop", crop=own)
    table = b"file,size_crop_px\n1.png,10 0 320 200\n2.png,10 0 320 200"
    lab.imported({f"a/{n}.png": field_png(seed=n) for n in (1, 2)} | {"labels.csv": table}, to=dataset)
    assert [each["crop"] for each in lab.images(dataset)] == [own, of_size, of_size]

    table = b"file,crop_px,size_crop_px\n1.png,0 0 99 99,0 0 200 200"
    problems = lab.imported({"a/1.png": field_png(seed=1), "labels.csv": table}, to=dataset)["problems"]
    assert sum("another crop" in each["message"] for each in problems) == 2


def test_a_file_that_a_dataset_has_under_another_path_is_pointed_out(lab):
    problems = lab.imported({"a/copy.png": PNG}, to=lab.imported({"a/1.png": PNG}))["problems"]
    assert "already has this file as a/1.png" in " ".join(each["message"] for each in problems)


def test_a_crop_in_a_table_is_used_only_if_it_is_sound(lab):
    table = b'file,label,Crop px\n1.png,a,"0, 0, 99, 99"\n2.png,a,0 0 999 99\n3.png,b,top'
    dataset = lab.imported({f"{n}.png": field_png(seed=n) for n in (1, 2, 3)} | {"labels.csv": table})
    assert [each["crop"] for each in lab.images(dataset)] == [[0, 0, 99, 99], *[[0, 0, 320, 240]] * 2]
    assert sum("crop" in each["message"] for each in dataset["problems"]) == 2


@pytest.mark.parametrize("path", ["/datasets/{}", "/api/v1/datasets/{}/images"])
def test_a_gallery_costs_the_same_queries_at_any_size(lab, path):
    counts = []
    for size in (1, 20):
        dataset = lab.two_classes(size)
        with CaptureQueriesContext(connection) as queries:
            assert lab.client.get(path.format(dataset["id"])).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]

import io

import cv2
import numpy as np
import pytest
import tifffile

from graticule.datasets import versions
from graticule.datasets.models import Annotation, Image
from graticule_vision.formats.outlines import area_px2
from graticule_vision.images.synthetic import draw_field
from tests.support.pictures import encoded, field_png

NUT = {"label": "nut", "box": [10, 10, 30, 30]}


@pytest.fixture
def unlabelled(lab):
    return lab.imported({"a.png": field_png(), "b.png": field_png("network")}, kind="segmentation")


def save(lab, image, revision, complete=False, **labels):
    return lab.put(f"/images/{image['id']}/labels", revision=revision, complete=complete, **labels)


def test_a_save_from_stale_labels_is_refused(lab, unlabelled):
    image = unlabelled["images"]["a.png"]
    assert save(lab, image, 0, objects=[NUT]).json()["status"] == "draft"
    lab.change(unlabelled, specimen="S1")
    assert save(lab, image, 0, objects=[]).status_code == 409
    assert save(lab, image, 1, True, objects=[NUT, NUT | {"label": " NUT"}]).json()["status"] == "complete"
    dataset = lab.get(f"/datasets/{unlabelled['id']}")
    assert (dataset["classes"], dataset["statuses"]) == ({"nut": 2}, {"complete": 1, "unlabelled": 1})
    assert "Object 1 has no area" in save(lab, image, 2, objects=[NUT | {"box": [400, 0, 500, 9]}]).json()["detail"]


def test_autosaves_do_not_pile_up_and_never_touch_a_pinned_version(lab, unlabelled, monkeypatch):
    monkeypatch.setattr(versions, "_AUTOSAVE_SECONDS", 10**12)
    image = unlabelled["images"]["a.png"]
    for count in range(1, 7):
        save(lab, image, count - 1, objects=[NUT] * count)
        if count == 3:
            lab.post(f"/datasets/{unlabelled['id']}/exports", format="coco")
    kept = lab.get(f"/datasets/{unlabelled['id']}/versions")["results"]
    assert [(each["number"], each["classes"]) for each in kept] == [(7, {"nut": 6}), (4, {"nut": 3}), (1, {})]
    assert [len(lab.get(f"/images/{image['id']}/labels", version=n)["objects"]) for n in (1, 4, 7)] == [0, 3, 6]
    assert Annotation.objects.count() == 2


def test_a_class_is_renamed_in_bulk_and_confirming_makes_no_negatives(lab, unlabelled):
    save(lab, unlabelled["images"]["a.png"], 0, objects=[NUT | {"label": 'Größe "1"'}, NUT])
    assert lab.change(unlabelled, filter={"label": 'Größe "1"'}, label="bolt") == {"changed": 1}
    assert lab.change(unlabelled, status="complete") == {"changed": 1}
    assert lab.get(f"/datasets/{unlabelled['id']}")["classes"] == {"bolt": 1, "nut": 1}
    assert [each["name"] for each in lab.images(unlabelled, status="unlabelled")] == ["b.png"]
    assert "no filter 'lable'" in lab.change(unlabelled, filter={"lable": "x"}, binned=True)["detail"]


def test_going_back_to_a_version_undoes_a_change_in_bulk(lab, unlabelled):
    image = unlabelled["images"]["a.png"]
    save(lab, image, 0, True, objects=[NUT])
    lab.change(unlabelled, status="unlabelled")
    lab.imported({"later.png": field_png(seed=5)}, to=unlabelled)
    lab.post(f"/datasets/{unlabelled['id']}/versions/2/restore")
    dataset = lab.get(f"/datasets/{unlabelled['id']}")
    assert (dataset["classes"], dataset["image_count"], lab.labels(image)["objects"]) == ({"nut": 1}, 3, [NUT])
    assert save(lab, image, 2, objects=[]).status_code == 409


def test_the_site_outranks_the_table_and_the_table_the_file_and_a_disagreement_shows(lab):
    tifffile.imwrite(
        tiff := io.BytesIO(), draw_field("network", 0), imagej=True, resolution=(2, 2), metadata={"unit": "um"}
    )
    dataset = lab.imported({"a.tif": tiff.getvalue()})

    def scale():
        (image,) = lab.images(dataset)
        return image["um_per_px"], image["scales"][0]["source"], image["scale_warning"]

    assert scale() == (0.5, "file", None)
    lab.imported({"labels.csv": b"file,um_per_px\na,0.505"}, to=dataset)
    assert scale() == (0.505, "table", None)
    lab.change(dataset, line={"length_px": 100, "length_um": 52})
    assert scale()[:2] == (0.52, "site")
    assert "but ImageJ metadata gives 0.5 µm/px" in scale()[2]
    for width, flagged in ((320, False), (640, True)):
        preset = lab.post(
            f"/projects/{lab.project.pk}/presets", name=f"10× at {width}", um_per_px=0.5, width=width, height=264
        )
        lab.change(dataset, preset=preset.json()["id"])
        assert ("another size" in (scale()[2] or "")) == flagged
    lab.change(dataset, um_per_px=None)
    assert scale() == (0.505, "table", None)


def test_deleting_goes_to_the_bin_and_cannot_break_a_model(lab):
    dataset = lab.two_classes()
    model = lab.trained(dataset)["result"]["model"]
    report = lab.get(f"/models/{model}/report")
    dataset = lab.imported({"network/later.png": field_png("network", 99)}, to=dataset)
    assert lab.change(dataset, filter={"label": "network"}, binned=True) == {"changed": 7}
    assert lab.get(f"/datasets/{dataset['id']}")["classes"] == {"lamellar": 6}
    lab.client.delete(f"/api/v1/datasets/{dataset['id']}")
    spare = lab.two_classes(1)
    lab.client.delete(f"/api/v1/datasets/{spare['id']}")
    assert lab.get("/datasets")["results"] == []

    assert lab.client.delete(f"/api/v1/projects/{lab.project.pk}/bin").status_code == 204
    assert Image.objects.count() == 12
    assert [each["image_count"] for each in lab.get(f"/datasets/{dataset['id']}/versions")["results"]] == [6, 12, 12]
    assert lab.get(f"/models/{model}/report") == report
    assert lab.client.get(f"/models/{model}/images").status_code == 200
    lab.post(f"/datasets/{dataset['id']}/restore")
    assert lab.change(dataset, filter={"bin": "true"}, binned=False) == {"changed": 6}
    assert lab.get(f"/datasets/{dataset['id']}")["classes"] == {"lamellar": 6, "network": 6}


def test_a_models_labels_stay_out_of_the_test_until_confirmed_and_drafts_out_of_training(lab):
    dataset = lab.two_classes()
    model = lab.trained(dataset)["result"]["model"]
    new = {f"images/new{seed}.png": field_png("network", seed) for seed in range(50, 62)}
    lab.imported(new | {"images/blank.png": encoded(np.zeros((264, 320), np.uint8))}, to=dataset)
    job = lab.finished(lab.post(f"/datasets/{dataset['id']}/suggestions", model=model))
    suggested = lab.images(dataset, status="model-labelled")
    assert {each["label"] for each in suggested} == {"network"}
    assert job["result"]["labelled"] == len(suggested) >= 8
    assert "images/blank.png" not in {each["name"] for each in suggested}
    lab.change(dataset, [dataset["images"]["lamellar/0.png"]], status="draft")

    def split():
        return lab.get(f"/models/{lab.trained(dataset, split={'test': 0.5})['result']['model']}/report")["split"]

    before = split()
    assert {each["name"] for each in suggested} <= set(before["train"])
    assert "lamellar/0.png" not in before["train"] + before["test"]
    lab.change(dataset, filter={"status": "model-labelled"}, status="complete")
    assert set(new) & set(split()["test"])


def test_health_finds_copies_near_copies_and_conflicts(lab):
    field = draw_field("network", 0)
    files = {"a/1.png": encoded(field), "b/1.bmp": encoded(field, "BMP"), "a/2.png": field_png("network", 2)}
    files |= {"a/3.jpg": encoded(cv2.resize(draw_field("network", 2), (640, 528)), "JPEG", quality=70)}
    dataset = lab.imported(files | {f"a/other{seed}.png": field_png("network", seed) for seed in range(3, 20)})
    names = {image["id"]: name for name, image in dataset["images"].items()}
    health = lab.get(f"/datasets/{dataset['id']}/health")
    found = {key: [[names[id] for id in group] for group in health[key]] for key in ("conflicts", "near_duplicates")}
    assert found == {"conflicts": [["a/1.png", "b/1.bmp"]], "near_duplicates": [["a/2.png", "a/3.jpg"]]}
    assert "same picture under two labels" in lab.client.get(f"/datasets/{dataset['id']}/health").text
    lab.change(dataset, [dataset["images"]["a/3.jpg"]], label="b")
    conflicts = lab.get(f"/datasets/{dataset['id']}/health")["conflicts"]
    assert [names[id] for id in conflicts[1]] == ["a/2.png", "a/3.jpg"]


def test_one_click_outlines_an_object_in_a_large_image(lab):
    pixels = np.random.default_rng(0).normal(60, 6, (2200, 3000)).astype(np.uint8)
    for centre in ((2500, 1700), (2640, 1700)):
        cv2.circle(pixels, centre, 50, (210,), -1)
    image = lab.imported({"a.jpg": encoded(pixels, "JPEG")}, kind="segmentation")["images"]["a.jpg"]
    job = lab.finished(lab.post(f"/images/{image['id']}/outline", x=2510, y=1690, view=[2300, 1500, 2900, 1900]))
    outline = job["result"]["outline"]
    assert area_px2([[outline]]) == pytest.approx(np.pi * 50**2, rel=0.08)
    assert (np.mean(outline[::2]), np.mean(outline[1::2])) == pytest.approx((2500, 1700), abs=8)

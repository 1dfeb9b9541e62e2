"""Measured fields through the API: scales, corrections, specimens and tables."""

import csv
import io

import numpy as np
import openpyxl
import pytest
from pycocotools import mask as coco_mask

from graticule.files.models import Blob
from graticule.jobs import leases
from graticule.jobs.models import Job, Priority
from graticule_vision.formats.outlines import ellipse
from graticule_worker.tasks import predicting
from tests.support.lab import trainer
from tests.support.particles import drawn, scattered, via_files
from tests.support.pictures import encoded

DISCS = [ellipse(60 + 90 * place, 60, 20, 20) for place in range(3)]
FIELD = drawn([*DISCS, ellipse(150, 160, 60, 15), ellipse(300, 200, 3, 3)], 400, 240)


class Bench:
    def __init__(self, lab):
        self.lab, self.dataset = lab, lab.imported({"a.png": encoded(FIELD)}, kind="segmentation")
        self.model = lab.trained(self.dataset, method="threshold", params={})["result"]["model"]

    def send(self, pixels=FIELD, format="PNG", **fields):
        return self.lab.finished(self.lab.predict(self.model, encoded(pixels, format), **fields), "infer")["result"]

    def patch(self, result, **body):
        return self.lab.client.patch(f"/api/v1/inspections/{result['id']}", body, content_type="application/json")

    def correct(self, result, **edit):
        return self.lab.post(f"/inspections/{result['id']}/corrections", revision=result["revision"], **edit)

    def pools(self, name="S1", **query):
        return self.lab.get(f"/projects/{self.lab.project.pk}/specimen", name=name, **query)["pools"]

    def download(self, path):
        return b"".join(self.lab.client.get(f"/api/v1{path}").streaming_content)


@pytest.fixture
def bench(lab):
    return Bench(lab)


def iron(seed):
    return drawn(scattered(seed, 30, 400, 240), 400, 240)


def test_without_a_scale_values_are_in_pixels_and_setting_one_recomputes_them(bench):
    result = bench.send()
    disc = result["objects"][0]
    assert coco_mask.area(disc["rle"]) == disc["measurements"]["area_px2"] == pytest.approx(400 * np.pi, rel=0.02)
    assert (disc["box"], disc["rle"]["size"]) == ([40, 40, 80, 80], [240, 400])
    assert disc["measurements"]["area_um2"] is result["summary"]["d50_um"] is None
    assert (result["summary"]["count"], result["needs_review"]) == (5, True)
    assert "no scale" in result["reasons"][0]
    assert "label" not in result

    scaled = bench.patch(result, um_per_px="0,5").json()
    assert scaled["objects"][0]["measurements"]["area_um2"] == disc["measurements"]["area_px2"] / 4
    assert (scaled["summary"]["count"], len(scaled["objects"]), scaled["reasons"]) == (4, 5, [])
    assert (scaled["summary"]["nodularity_by_count"], scaled["summary"]["count_per_mm2"]) == (
        0.75,
        pytest.approx(4 / 0.024),
    )
    assert scaled["updated_at"] > result["updated_at"]
    assert {bench.patch(result, um_per_px=each).status_code for each in (0, 1e200, 1e-200, "1,000")} == {400}
    assert "too few to show its shape" in bench.patch(result, um_per_px=50).json()["reasons"][0]


def test_the_projects_rules_set_the_minimum_size_and_the_roundness_limit(bench):
    path = f"/projects/{bench.lab.project.pk}/measuring-rules"
    assert bench.lab.put(path, roundness_limit=2).status_code == 400
    bench.lab.put(path, graphite_minimum_um=2, roundness_limit=0.2)
    summary = bench.send(um_per_px=0.5)["summary"]
    assert (summary["count"], summary["nodularity_by_area"]) == (5, 1)


def test_a_specimens_page_and_table_follow_rules_that_changed_after_its_fields(bench):
    project = f"/projects/{bench.lab.project.pk}"
    assert not bench.send(um_per_px=0.5, specimen="S")["reasons"]
    bench.lab.put(f"{project}/measuring-rules", graphite_minimum_um=5000)
    assert "No whole graphite particle" in bench.lab.client.get(f"{project}/specimen?name=S").text
    table = b"".join(bench.lab.client.get(f"/api/v1{project}/specimen.csv?name=S").streaming_content)
    assert {row["needs_review"] for row in csv.DictReader(table.decode().splitlines())} == {"True"}


def test_edits_change_the_numbers_and_keep_the_models_answer(bench):
    lab, first = bench.lab, bench.send(um_per_px=1)
    flake = min(first["objects"], key=lambda each: each["measurements"]["roundness"])
    racing = bench.correct(first, remove=[1])
    Job.objects.filter(pk=racing.json()["id"]).update(priority=Priority.LOW)
    redrawn = [{"label": "Graphite", "outline": [[ellipse(150, 160, 30, 30)]]}]
    second = lab.finished(bench.correct(first, remove=[flake["id"]], add=redrawn))["result"]
    assert (second["summary"]["nodularity_by_area"], second["corrected_by"]) == (1, "owner")
    assert (second["objects"][-1]["drawn"], second["objects"][-1]["label"]) == (True, "graphite")
    assert "Someone else" in lab.get(f"/jobs/{racing.json()['id']}")["error"]
    assert bench.correct(first, remove=[1]).status_code == 409
    assert "no object 99" in bench.correct(second, remove=[99]).json()["detail"]
    outside = [{"label": "graphite", "outline": [[ellipse(-50, -50, 9, 9)]]}]
    assert "covers no pixel" in lab.finished(bench.correct(second, add=outside))["error"]

    assert lab.get(f"/inspections/{first['id']}/model-answer")["summary"] == first["summary"]
    assert lab.get(f"/inspections/{first['id']}")["summary"] == second["summary"]
    assert lab.client.delete(f"/api/v1/inspections/{first['id']}/corrections").json()["objects"] == first["objects"]


def test_a_specimen_counts_each_field_once_and_keeps_lots_and_etched_fields_apart(bench):
    first, second = (bench.send(iron(seed), um_per_px=1, specimen="S1", lot="A") for seed in (1, 2))
    bench.send(iron(1), um_per_px=1, specimen=" s1", lot="a")
    bench.send(iron(1), "JPEG", specimen="S1", lot="A")
    bench.send(iron(3), um_per_px=1, specimen="S1", lot="B")
    etched = iron(1)
    etched[:, 100:200] = etched[:, 100:200].clip(0, 110)
    bench.send(etched, um_per_px=1, specimen="S1", lot="A")
    polished, other = bench.pools(lot="A")
    assert (polished["result"]["field_count"], other["result"]["field_count"], other["etched"]) == (2, 1, True)
    pooled = polished["result"]
    assert pooled["summary"]["count"] == first["summary"]["count"] + second["summary"]["count"]
    low, high = pooled["intervals"]["area_fraction"]
    assert low < pooled["summary"]["area_fraction"] < high
    assert "too few" in pooled["notes"][0]
    assert not polished["needs_review"]

    assert bench.patch(first, exclusion=" ").status_code == 400
    bench.patch(first, exclusion="Scratched")
    latest = bench.send(iron(1), um_per_px=1, specimen="S1", lot="A")
    polished, _ = bench.pools(lot="A")
    assert (polished["inspections"], list(polished["left_out"].values())) == ([second["id"]], ["Scratched"])
    bench.patch(latest, exclusion=None)
    assert bench.pools(lot="A")[0]["inspections"] == [latest["id"], second["id"]]


def test_sending_a_field_again_with_its_scale_keeps_its_corrections(bench):
    bench.lab.finished(bench.correct(bench.send(specimen="S1", um_per_px=2), remove=[1]))
    bench.send(specimen="S1", um_per_px=0.5)
    summary = bench.pools()[0]["result"]["summary"]
    assert (summary["count"], summary["field_area_mm2"]) == (3, pytest.approx(0.024))


def test_a_specimen_needs_review_while_a_field_does_or_lacks_its_scale(bench):
    bench.send(iron(1), um_per_px=1, specimen="S1")
    unscaled = bench.send(iron(2), specimen="S1")
    assert "without a scale" in bench.pools()[0]["reasons"][0]
    bench.patch(unscaled, um_per_px=1)
    assert not bench.pools()[0]["needs_review"]
    bench.send(drawn([], 400, 240), um_per_px=1, specimen="S1")
    assert b"1 to review" in bench.lab.client.get(f"/projects/{bench.lab.project.pk}/specimens").content
    assert "1 field in need of review" in bench.pools()[0]["reasons"][0]


def test_tables_hold_each_object_and_names_stay_text(bench):
    result = bench.send(um_per_px=0.5, specimen="=1+1", lot="{=A1}")
    for path, query in (
        (f"/inspections/{result['id']}/objects", ""),
        (f"/projects/{bench.lab.project.pk}/specimen", "?name==1%2B1&lot={=A1}"),
    ):
        rows = list(csv.DictReader(io.StringIO(bench.download(f"{path}.csv{query}").decode("utf-8-sig"))))
        assert [float(row["area_um2"]) for row in rows] == [
            each["measurements"]["area_um2"] for each in result["objects"]
        ]
        assert rows[0]["specimen"] == "'=1+1"
        book = openpyxl.load_workbook(io.BytesIO(bench.download(f"{path}.xlsx{query}")))
        assert book["Objects"].max_row == 1 + len(rows)
        assert book["Objects"]["C2"].value == "=1+1"
        assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
        assert any("nodularity_by_count" in row and 0.75 in row for row in book["Summary"].values)


def test_a_large_image_moves_to_the_bulk_queue_and_a_late_answer_needs_review(bench, monkeypatch):
    monkeypatch.setattr(predicting, "_MOST_QUICK_PIXELS", 1000)
    asked = bench.lab.predict(bench.model, encoded(FIELD))
    assert bench.lab.finished(asked, "infer")["state"] == "queued"
    assert len(bench.lab.finished(asked, "bulk")["result"]["objects"]) == 5
    late = bench.lab.predict(bench.model, encoded(FIELD), deadline_ms=0, specimen="S1").json()
    assert (late["needs_review"], late["objects"], late["summary"]) == (True, [], None)
    assert bench.lab.client.get(late["url"]).status_code == 200


def test_threshold_draws_first_labels_for_an_unlabelled_dataset(bench):
    lab, dataset = bench.lab, bench.dataset
    assert "'threshold'" in lab.post("/trainings", dataset=dataset["id"]).json()["detail"]
    assert b"Set up threshold" in lab.client.get(f"/datasets/{dataset['id']}/train").content
    lab.finished(lab.post(f"/datasets/{dataset['id']}/suggestions", model=bench.model))
    labels = lab.labels(dataset["images"]["a.png"])
    assert (labels["status"], len(labels["objects"])) == ("model-labelled", 5)
    assert lab.post("/trainings", dataset=dataset["id"]).status_code == 202


def test_boxes_without_outlines_are_refused_before_training(bench):
    files = via_files([0]) | {"b.png": encoded(FIELD), "b.txt": b"0 0.5 0.5 0.1 0.1", "classes.txt": b"nodule"}
    refused = bench.lab.post("/trainings", dataset=bench.lab.imported(files, kind="segmentation")["id"])
    assert refused.status_code == 400
    assert "without outlines in b.png" in refused.json()["detail"]


def test_a_checkpoint_replaces_the_last_one_and_a_lost_lease_saves_none(bench):
    started = bench.lab.post("/trainings", dataset=bench.dataset["id"], method="threshold").json()
    assert "no model to keep yet" in bench.lab.post(f"/jobs/{started['id']}/finish").json()["detail"]
    (job,) = leases.claim(trainer("w"))
    before = Blob.objects.count()
    for content in (b"first", b"second"):
        leases.save_checkpoint(job, content)
    assert Blob.objects.count() == before + 1
    bench.lab.post(f"/jobs/{job.pk}/cancel")
    with pytest.raises(leases.LeaseLost):
        leases.save_checkpoint(job, b"third")
    assert Job.objects.get(pk=job.pk).checkpoint is None

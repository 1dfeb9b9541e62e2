"""Scans, masters and decisions through the API."""

import io

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from graticule.files.models import Blob
from graticule.jobs.models import Job, JobFile, Task
from graticule_vision.images import spool
from graticule_vision.scans.examining import examine
from graticule_worker.tasks import large_scans, predicting
from tests.support.cylinders import artwork, pair_files
from tests.support.pictures import encoded
from tests.support.scan_line import BLOTS, ScanLine


@pytest.fixture
def line(lab):
    return ScanLine(lab)


def tile(lab, result, path):
    response = lab.client.get(f"/api/v1/inspections/{result['id']}/layers/{path}")
    return np.array(Image.open(io.BytesIO(b"".join(response.streaming_content))))


def test_a_scan_gets_a_verdict_with_places_in_millimetres_and_bad_requests_are_refused(line):
    clean = line.check()
    assert (clean["verdict"], clean["objects"], clean["needs_review"]) == ("pass", [], False)
    assert clean["registration"]["shift_px"] == pytest.approx([0, 128], abs=3)
    bad = line.check(BLOTS[1:], um_per_px=10)
    (defect,) = bad["objects"]
    assert (bad["verdict"], defect["master_box"]) == ("fail", pytest.approx(BLOTS[1], abs=9))
    assert defect["mm"] == pytest.approx({"x": 5.28, "y": 2.96, "width": 0.48, "height": 0.48}, abs=0.1)
    wrong, itself = (line.check(master=line.file(each)) for each in (artwork(6, 768, 640), line.scan()))
    assert (wrong["verdict"], itself["verdict"]) == ("review", "review")
    assert [line.lab.client.get(each["url"]).status_code for each in (bad, wrong)] == [200, 200]
    assert [line.check(serial=serial)["verdict"] for serial in "AB"] == ["pass", "review"]
    assert line.send(deadline_ms=0).json()["verdict"] == "review"

    assert "needs its master" in line.lab.predict(line.model, encoded(line.master)).json()["detail"]
    assert "only one of" in line.send(master=line.file(line.master), master_id="x").json()["detail"]
    for field, value in (("ignore", "[[5, 5, 1, 1]]"), ("min_size_px", "nan"), ("min_size_mm", "-1")):
        assert line.send(**{field: value}).status_code == 400
    unreadable = line.lab.finished(line.send(master=SimpleUploadedFile("a.png", b"text")), "infer")
    assert unreadable["error"].startswith("The master cannot be used")


def test_a_stored_master_keeps_what_to_ignore_and_results_keep_their_rules(line, other_lab):
    lab, master = line.lab, line.store(line.master)
    path = f"/api/v1/masters/{master}"
    before = line.check(BLOTS, master_id=master)
    lab.client.patch(path, {"ignore": [[90, 185, 180, 270], [500, 400, 530, 500]]}, "application/json")
    result = line.check(BLOTS, master_id=master)
    assert [len(result[name]) for name in ("objects", "ignored")] == [1, 1]
    assert line.check(BLOTS, master_id=master, min_size_mm=1)["verdict"] == "fail"
    excused = line.check(BLOTS, master_id=master, min_size_mm=1, um_per_px=10)
    assert excused["verdict"] == "pass"
    assert "No defects, 2 ignored by rule" in lab.client.get(excused["url"]).text
    assert lab.put(f"/models/{line.model}/working-point", threshold=2).status_code == 400
    lab.put(f"/models/{line.model}/working-point", threshold=0.9)
    assert line.check(master_id=master)["rules"]["threshold"] == 0.9
    assert ScanLine(other_lab).send(master_id=master).status_code == 404
    assert lab.client.delete(path).status_code == 204
    assert lab.get(f"/inspections/{before['id']}") == before | {"master_id": None}


def test_decisions_give_the_final_verdict_and_become_labels(line):
    lab, result = line.lab, line.check(BLOTS, um_per_px=10)
    path = f"/inspections/{result['id']}"

    def decide(number, decision):
        answer = lab.put(f"{path}/defects/{number}", decision=decision).json()
        return answer["verdict"], answer["final_verdict"]

    assert decide(1, "dismissed") == ("fail", "fail")
    assert "every defect first" in lab.post(f"{path}/labels").json()["detail"]
    assert decide(2, "dismissed") == ("fail", "pass")
    assert lab.put(f"{path}/defects/3", decision="dismissed").status_code == 400
    for decision, boxes in (("dismissed", []), ("accepted", [result["objects"][1]["box"]])):
        decide(2, decision)
        assert lab.finished(lab.post(f"{path}/labels"), "ingest")["state"] == "succeeded"
        _, added = lab.images(line.dataset)
        assert [each["box"] for each in lab.labels(added)["objects"]] == boxes
        assert (added["status"], added["um_per_px"]) == ("model-labelled", 10)
    model = lab.trained(line.dataset, params={"steps": 1}, split={"test": 0})["result"]["model"]
    assert lab.get(f"/models/{model}")["classes"] == ["large area"]

    partial = line.check(BLOTS[1:], master=line.file(np.hstack([line.master, artwork(9, 300, 640)])))
    path = f"/inspections/{partial['id']}"
    assert [decide(each["id"], "dismissed") for each in partial["objects"]] == [("review", "review")]
    assert "not wholly examined" in lab.post(f"{path}/labels").json()["detail"]


def test_a_large_scan_fans_out_and_gives_the_same_answer_unless_a_part_fails(lab, monkeypatch):
    line, blots = ScanLine(lab, (640, 4400)), [(296, 2144, 360, 2208)]
    whole = line.check(blots)
    monkeypatch.setattr(predicting, "_MOST_QUICK_PIXELS", 1000)
    monkeypatch.setattr(spool, "LARGE_PIXELS", 1000)
    monkeypatch.setattr(large_scans, "_STRIP_BYTES", 1 << 19)

    def fanned_out(*blots, **fields):
        response = line.send(*blots, **fields)
        lab.work("infer")
        return lab.finished(response)

    result = fanned_out(blots)["result"]
    assert (len(result["objects"]), Job.objects.filter(task=Task.EXAMINE).count()) == (1, 3)
    assert [result[name] for name in ("objects", "registration")] == [whole["objects"], whole["registration"]]
    packed = SimpleUploadedFile("a.tif", encoded(line.master, "TIFF", compression="tiff_lzw"))
    from_strips = fanned_out(blots, master=packed)["result"]
    assert [from_strips[name] for name in ("objects", "registration")] == [whole["objects"], whole["registration"]]
    strips = [each.result["plane"]["strips"] for each in Job.objects.filter(task=Task.READ_PLANE)]
    assert sorted(map(len, strips)) == [1, 1, 1, 6]
    assert not JobFile.objects.exists()
    assert Blob.objects.filter(size_bytes=16 + (1 << 19) // 640 * 640).count() == 0
    assert np.abs(tile(lab, result, "scan/0/1/4").astype(int) - tile(lab, result, "master/0/1/4")).mean() < 10
    assert [tile(lab, result, each).shape for each in ("scan/2/0/2", "heat/4/0/0")] == [(76, 160), (275, 40, 3)]

    monkeypatch.setattr(large_scans, "examine", lambda aligned, *more: aligned.part.y0 and examine(aligned, *more))
    failed = fanned_out()["result"]
    assert (failed["verdict"], failed["reasons"][0][:23]) == ("review", "1 part of the scan's 3 ")
    assert "wrong master" in fanned_out(master=line.file(artwork(6, 640, 4400)))["result"]["reasons"][0]
    cut_short = SimpleUploadedFile("a.png", encoded(line.master)[:5000])
    assert fanned_out(master=cut_short)["error"].startswith("The master cannot be used")


def test_training_needs_masters_or_patches_and_patches_choose_their_method(lab):
    files = pair_files([1], 2, (400, 320))
    lone = lab.imported({name: each for name, each in files.items() if "masters" not in name}, kind="cylinder")
    assert "no master" in lone["problems"][0]["message"]
    assert "No scan has a master" in lab.post("/trainings", dataset=lone["id"]).json()["detail"]
    noise = np.random.default_rng(0).integers(120, 136, (12, 100, 100), np.uint8)
    patches = {f"{'OK' if number % 2 else 'Defect'}/{number}.png": encoded(each) for number, each in enumerate(noise)}
    model = lab.trained(lab.imported(patches, kind="cylinder"), params={"steps": 1})["result"]["model"]
    assert lab.get(f"/models/{model}")["method"] == "patch-cnn"
    assert b"What the network has learned" in lab.client.get(f"/models/{model}").content

import io

import numpy as np
import pytest
import tifffile

from graticule.inspections.models import Inspection
from graticule_vision.backbones.network import Network
from graticule_vision.images.synthetic import draw_field
from tests.support.pictures import encoded, field_png


@pytest.fixture
def model(lab):
    return lab.trained(lab.two_classes())["result"]["model"]


def answered(lab, model, *contents, **fields):
    jobs = [lab.predict(model, content, **fields).json() for content in contents]
    lab.work("infer")
    return [lab.get(f"/jobs/{job['id']}") for job in jobs]


def test_a_slow_answer_is_a_job_that_ends_in_the_stored_result(lab, model):
    response = lab.predict(model, field_png("network"), serial="7", lot="L1")
    assert (response.status_code, response.json()["state"]) == (202, "queued")
    assert lab.get("/inspections")["results"] == []
    lab.work("infer")
    result = lab.get(f"/jobs/{response.json()['id']}")["result"]
    assert (result["label"], result["serial"], result["specimen"], result["review"]) == ("network", "7", None, None)
    assert "state" not in result
    assert "network" in lab.client.get(result["url"]).text
    assert lab.get("/inspections", serial="7", updated_since=result["updated_at"])["results"] == [result]
    assert "no filter 'seriall'" in lab.get("/inspections", seriall="8")["detail"]
    assert "'serial' is empty" in lab.get("/inspections", serial="")["detail"]
    assert lab.get("/inspections", serial="8")["results"] == []
    assert lab.get("/inspections", updated_since="2999-01-01T00:00:00Z")["results"] == []


def test_waiting_requests_share_a_batch_and_a_bad_one_fails_alone(lab, model, monkeypatch):
    tifffile.imwrite(stack := io.BytesIO(), np.zeros((2, 16, 16), np.uint8))
    sizes, forward = [], Network.forward
    monkeypatch.setattr(Network, "forward", lambda self, fields: sizes.append(len(fields)) or forward(self, fields))
    jobs = answered(lab, model, field_png("network"), b"text", stack.getvalue(), field_png("lamellar"))
    assert [job["result"] and job["result"]["label"] for job in jobs] == ["network", None, None, "lamellar"]
    assert "2 pages" in jobs[2]["error"]
    assert sizes[-1] == Inspection.objects.count() == 2


@pytest.mark.parametrize(("content", "cause"), [(b"text", "not a readable image"), (b"", "empty")])
def test_an_unreadable_file_is_refused_and_holds_up_its_lot(lab, model, monkeypatch, content, cause):
    monkeypatch.setattr("graticule.inspections.services.wait_for", lambda job, seconds: lab.work("infer"))
    lab.put(f"/projects/{lab.project.pk}/specification", allowed_classes=["network"])
    lab.post(f"/inspections/{lab.predict(model, field_png('network'), lot='L1').json()['id']}/review")
    assert lab.get(f"/projects/{lab.project.pk}/assessment", lot="L1")["verdict"] == "pass"
    loose, named = lab.predict(model, content, serial="7"), lab.predict(model, content, lot="l1")
    assert (loose.status_code, named.status_code) == (400, 400)
    assert ["stays in its lot" in each.text for each in (loose, named)] == [False, True]
    _, held = lab.results()
    assert cause in held["error"]
    assert cause in lab.client.get(held["url"]).text
    assert lab.get(f"/projects/{lab.project.pk}/assessment", lot="L1")["verdict"] == "review"


def test_the_data_bar_has_no_say_in_the_answer(lab, model):
    field, other = draw_field("lamellar", 50), draw_field("network", 50)
    variants = (field, np.vstack([field[:240], other[240:]]), field[:240])
    scores = [answered(lab, model, encoded(each))[0]["result"]["scores"] for each in variants]
    assert scores[0] == scores[1] == scores[2]


def test_bad_fields_are_refused_before_any_work(lab, model):
    for fields in (
        {"colour": "red"},
        {"expected": "{}"},
        *({"um_per_px": each} for each in ("0", "-1", "nan", "inf", "x")),
    ):
        response = lab.predict(model, field_png(), **fields)
        assert response.status_code == 400
        assert next(iter(fields)) in response.json()["detail"]
    assert not Inspection.objects.exists()


def test_a_worker_cannot_overwrite_a_missed_deadline(lab, model):
    result = lab.predict(model, field_png(), deadline_ms=20).json()
    lab.work("infer")
    assert (result["needs_review"], result["label"]) == (True, None)
    assert lab.get(f"/inspections/{result['id']}") == result
    assert "deadline ran out" in lab.client.get(result["url"]).text


def test_a_resumable_upload_stands_in_for_the_image_whose_own_scale_is_kept(lab, model):
    tifffile.imwrite(
        tiff := io.BytesIO(), draw_field("network", 9), imagej=True, resolution=(4, 4), metadata={"unit": "um"}
    )
    upload = lab.post(
        "/uploads", project=lab.project.pk, files=[{"path": "x/a.tif", "size": len(tiff.getvalue())}]
    ).json()
    lab.client.put(f"/api/v1/uploads/{upload['id']}/chunks/0", tiff.getvalue(), "application/octet-stream")
    result = lab.finished(lab.client.post(f"/api/v1/models/{model}/predict", {"upload": upload["id"]}), "infer")[
        "result"
    ]
    assert (result["label"], result["image_name"], result["um_per_px"]) == ("network", "a.tif", 0.25)

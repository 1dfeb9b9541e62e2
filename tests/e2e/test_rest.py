from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from graticule_client import ApiError
from graticule_vision.images.synthetic import TEXTURES
from tests.support.pictures import encoded, field_png


@pytest.fixture(scope="session")
def dataset(api, sample_folder):
    dataset, job = api.upload(api.create_project("REST"), "textures", sample_folder)
    api.wait(job)
    return dataset


@pytest.fixture(scope="session")
def model(api, dataset):
    return api.wait(api.train(dataset))["result"]["model"]


def predict(api, model, content, **fields):
    return api.http.post(f"/models/{model}/predict", files={"image": ("field.png", content)}, data=fields)


def test_the_main_job(api, dataset, model, sample_folder):
    summary = api.call("GET", f"/datasets/{dataset}")
    assert (summary["image_count"], summary["problems"]) == (48, [])
    assert summary["classes"] == dict.fromkeys(TEXTURES, 12)
    images = {image["name"]: image for image in api.each(f"/datasets/{dataset}/images", limit=20)}
    assert len(images) == 48
    first = images["images/synthetic-001.png"]
    assert (first["width"], first["height"], first["crop"]) == (320, 264, [0, 0, 320, 240])
    assert api.http.get(first["original_url"]).content == (sample_folder / first["name"]).read_bytes()

    report = api.report(model)
    train, test = ({images[name]["specimen"] for name in report["split"][part]} for part in ("train", "test"))
    assert len(test) == 4
    assert not train & test
    assert report["metrics"]["accuracy"] > 0.9
    assert [api.http.get(each["url"]).headers["content-type"][:5] for each in report["figures"]] == ["image"] * 4

    result = predict(api, model, field_png("globular"), serial="A-1", um_per_px="0.5").json()
    assert (result["label"], result["needs_review"], result["model"]) == ("globular", False, model)
    assert sum(result["scores"].values()) == pytest.approx(1)
    assert list(api.each("/inspections", serial="A-1")) == [result]


def test_concurrent_requests_each_get_their_own_answer(api, model):
    textures = list(TEXTURES) * 16
    contents = [field_png(texture, 2000 + seed) for seed, texture in enumerate(textures)]
    contents[5] = contents[5][:2000]
    with ThreadPoolExecutor(64) as pool:
        responses = list(pool.map(lambda content: predict(api, model, content), contents))
    assert responses.pop(5).status_code == 400
    del textures[5]
    results = [each.json() if each.status_code == 200 else api.wait(each.json())["result"] for each in responses]
    assert [result["label"] for result in results] == textures


@pytest.mark.parametrize(
    ("pixels", "reason"),
    [
        (np.zeros((264, 320), np.uint8), "blank"),
        (np.random.default_rng(0).integers(0, 256, (264, 320, 3), np.uint8), "unlike"),
    ],
)
def test_a_foreign_image_needs_review(api, model, pixels, reason):
    result = predict(api, model, encoded(pixels)).json()
    assert result["needs_review"]
    assert reason in result["reasons"][0]


def test_a_missed_deadline_needs_review(api, model):
    result = predict(api, model, field_png(), deadline_ms="1").json()
    assert result["needs_review"]
    assert "deadline" in result["reasons"][-1]
    assert api.call("GET", f"/inspections/{result['id']}")["needs_review"]


def test_a_cancelled_training_leaves_no_model_and_frees_its_worker(api, dataset, model):
    before = list(api.each("/models"))
    job = api.train(dataset, params={"fine_tune_blocks": 4, "epochs": 200})

    def cancel_once_running(job):
        if job["progress"] > 0:
            api.call("POST", f"/jobs/{job['id']}/cancel")

    with pytest.raises(ApiError, match="cancelled"):
        api.wait(job, cancel_once_running)
    assert list(api.each("/models")) == before
    untested = api.report(api.wait(api.train(dataset, split={"test": 0}))["result"]["model"])
    assert (untested["metrics"]["accuracy"], untested["split"]["test"]) == (None, [])


def test_a_client_may_stream_its_request(api, model):
    whole = api.http.build_request("POST", f"/models/{model}/predict", files={"image": ("a.png", field_png("network"))})
    headers = {"Content-Type": whole.headers["Content-Type"]}
    assert api.call("POST", whole.url, content=iter([whole.read()]), headers=headers)["label"] == "network"
    assert api.call("POST", "/projects", content=iter([b'{"name": "x"}']), headers={"Content-Type": "application/json"})

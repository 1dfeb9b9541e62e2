import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import drop
from tests.support.pictures import encoded, field_png, write_files
from tests.support.services import eventually


@pytest.fixture(scope="session")
def line(api, sample_folder):
    """A project, its dataset, and a model that is behind `production`."""
    dataset, job = api.upload(project := api.create_project("Line"), "textures", sample_folder)
    api.wait(job)
    model = api.wait(api.train(dataset, method="hog-svm"))["result"]["model"]
    api.call("PUT", f"/projects/{project}/aliases/production", json={"model": model})
    return project, dataset, model


def test_batch_review_retrain_promote_certificate_and_rollback(site, api, line, signed_in, tmp_path):
    page, (project, _, model) = signed_in, line
    noise = np.random.default_rng(0).integers(0, 256, (2, 264, 320), np.uint8)
    files = {"a-noise.png": encoded(noise[0]), "b-noise.png": encoded(noise[1]), "c-broken.png": b"not an image"}
    write_files(tmp_path / "Партия 7", files)
    page.goto(f"{site.url}/projects/{project}/specification")
    page.get_by_label("Allowed classes").fill("acicular\nglobular\nlamellar\nnetwork")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("is saved")).to_be_visible()

    page.goto(f"{site.url}/models/{model}")
    page.get_by_role("link", name="Run a batch").click()
    page.get_by_label("What names say").select_option("lot/*")
    drop(page, tmp_path / "Партия 7")
    expect(page.get_by_text("Finished", exact=True)).to_be_visible(timeout=120_000)
    expect(page.locator("table a", has_text=".png")).to_have_count(3)

    page.get_by_role("link", name="3 To review").click()
    page.wait_for_url("**/inspections/*")
    for keys in ("4", "c", "sTruncated file\n"):
        with page.expect_navigation():
            page.keyboard.type(keys)
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing awaits review")
    reviews = [each["review"] for each in api.each("/inspections", lot="Партия 7")][::-1]
    assert (reviews[0]["label"], reviews[1]["outcome"], reviews[2]["note"]) == (
        "network",
        "confirmed",
        "Truncated file",
    )

    page.get_by_role("button", name="Add to the dataset and retrain").click()
    page.get_by_role("link", name="Promote").click(timeout=600_000)
    expect(page.locator(".lead")).to_contain_text("of 12 shared test images")
    page.get_by_role("button", name="Promote").click()
    expect(page.get_by_role("button", name="Roll back")).to_be_visible(timeout=120_000)
    assert api.call("GET", f"/projects/{project}/aliases/production")["previous"] == model

    page.get_by_role("link", name="Партия 7", exact=True).first.click()
    page.wait_for_load_state()
    page.get_by_role("button", name="Approve and issue").click()
    pdf = page.request.get(site.url + page.get_by_role("link", name="Download the PDF").get_attribute("href"))
    assert pdf.body().startswith(b"%PDF")

    page.goto(f"{site.url}/projects/{project}")
    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_navigation():
        page.get_by_role("button", name="Roll back").click()
    assert api.call("GET", f"/projects/{project}/aliases/production")["model"] == model


def test_switching_an_alias_under_sixteen_clients_fails_no_request(api, line, tmp_path):
    project, _, first = line
    write_files(
        tmp_path,
        {f"other {name}/{seed}.png": field_png(name, seed) for name in ("lamellar", "network") for seed in range(4)},
    )
    dataset, job = api.upload(project, "other", tmp_path)
    api.wait(job)
    second = api.wait(api.train(dataset, method="hog-svm"))["result"]["model"]
    api.call("PUT", alias := f"/projects/{project}/aliases/busy", json={"model": first})
    answers, stop, content = [], threading.Event(), field_png("network")

    def keep_asking():
        while not stop.is_set():
            response = api.http.post(f"{alias}/predict", files={"image": ("a.png", content)})
            answers.append((response.status_code, response.json().get("model"), response.json().get("label")))

    def until_answered_by(model):
        eventually(lambda: len(answers) > 16 and {each[1] for each in answers[-16:]} == {model})

    with ThreadPoolExecutor(16) as pool:
        clients = [pool.submit(keep_asking) for _ in range(16)]
        try:
            until_answered_by(first)
            api.call("PUT", alias, json={"model": second})
            until_answered_by(second)
            api.call("POST", f"{alias}/rollback")
            until_answered_by(first)
        finally:
            stop.set()
    assert [each.exception() for each in clients] == [None] * 16
    assert set(answers) == {(200, first, "network"), (200, second, "other network")}

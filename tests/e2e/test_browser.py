import re

from playwright.sync_api import expect

from tests.support.browser import drop, loaded
from tests.support.pictures import field_png
from tests.support.services import eventually


def test_a_new_user_goes_from_the_printed_link_to_a_classified_image(site, api, page, sample_folder, tmp_path):
    setup_link = eventually(lambda: re.search(r"one-time link: (\S+)", site.log(site.first_log)))[1]
    page.goto(setup_link)
    page.get_by_label("Username").fill("metallurgist")
    page.get_by_label("Password", exact=True).fill("ferrite and pearlite")
    page.get_by_label("Password confirmation").fill("ferrite and pearlite")
    page.get_by_role("button", name="Create admin").click()
    page.get_by_role("button", name="Sign out").click()
    assert page.request.get(setup_link).status == 404
    page.get_by_label("Username").fill("metallurgist")
    page.get_by_label("Password").fill("ferrite and pearlite")
    page.get_by_role("button", name="Sign in").click()

    page.get_by_label("Project name").fill("Steel <b>lab</b>")
    page.get_by_role("button", name="Create project").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Steel <b>lab</b>")
    drop(page, sample_folder)
    page.wait_for_url("**/datasets/*")
    expect(page.get_by_text("48 images in 4 classes")).to_be_visible()
    loaded(page.locator(".gallery img").first)

    page.locator(".gallery a").first.click()
    page.get_by_text("Crop", exact=True).click()
    expect(page.get_by_label("Bottom")).to_have_value("24")
    page.get_by_label("Bottom").fill("30")
    with page.expect_navigation():
        page.get_by_role("button", name="Save crop").click()
    page.get_by_role("link", name="textures", exact=True).click()
    expect(page.get_by_text("· version 2")).to_be_visible()

    page.get_by_role("button", name="Train").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.wait_for_url("**/models/*", timeout=600_000)
    expect(page.locator(".lead")).to_have_text("Right on 12 of 12 test images from specimens it had not seen.")
    loaded(page.get_by_alt_text("Heat map").first)
    page.locator(".matrix .cell a").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Test images of acicular answered acicular")
    expect(page.locator(".gallery a")).to_have_count(3)
    page.go_back()

    (tmp_path / "notes.png").write_text("not an image")
    page.get_by_label("Lot", exact=True).fill("L7")
    drop(page, tmp_path / "notes.png")
    expect(page.locator(".drop [role=alert]")).to_contain_text(re.compile("not a readable image.*stays in its lot"))
    assert eventually(lambda: list(api.results(lot="L7")))[0]["awaits_review"]
    (tmp_path / "new.png").write_bytes(field_png("network"))
    page.route("**/predict", lambda route: route.fulfill(status=429, json={"detail": "Too many."}), times=1)
    drop(page, tmp_path / "new.png")
    expect(page.locator(".drop [role=alert]")).to_contain_text("Too many. Its lot or specimen may pass without it")
    drop(page, tmp_path / "new.png")
    page.wait_for_url("**/inspections/*")
    expect(page.get_by_role("heading", level=1)).to_contain_text("network")
    loaded(page.get_by_alt_text("Heat map"))
    page.get_by_label("Show what drove the answer").uncheck()
    expect(page.get_by_alt_text("Heat map")).to_be_hidden()
    assert api.call("GET", f"/inspections/{page.url.rpartition('/')[2]}")["crop"] == [0, 0, 320, 234]
    expect(page.get_by_label("Lot", exact=True)).to_have_value("L7")


def test_a_comma_in_a_number_is_a_decimal_point_unless_it_could_mark_thousands(site, api, signed_in):
    page, path = signed_in, f"/projects/{api.create_project('Commas')}/specification"
    page.goto(site.url + path)
    field = page.locator("[name=graphite_fraction_max]")
    for typed, value, is_valid in (("1,000", "1.000", False), ("1.000", "1.000", True), ("7,5", "7.5", True)):
        field.clear()
        field.press_sequentially(typed)
        assert (field.input_value(), field.evaluate("field => field.checkValidity()")) == (value, is_valid)
    with page.expect_navigation():
        field.press("Enter")
    assert api.get(path)["limits"][0]["max"] == 0.075


def test_the_api_docs_need_nothing_from_outside(site, api, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{site.url}/api/v1/docs")
    expect(page.get_by_text("/api/v1/trainings")).to_be_visible()
    assert all(url.startswith((site.url, "data:")) for url in requested)

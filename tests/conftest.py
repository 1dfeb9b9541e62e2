import os
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from graticule_vision.images.synthetic import write_sample
from tests.support.services import ROOT, Missing, program, running_services


@contextmanager
def _required_in_ci():
    try:
        yield
    except Missing as missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(missing))


@pytest.fixture(scope="session")
def services():
    with _required_in_ci(), running_services() as running:
        yield running


@pytest.fixture
def page():
    with _required_in_ci(), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium", "chromium-browser", "google-chrome"))
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(60_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert not errors


@pytest.fixture(scope="session")
def sample_folder(tmp_path_factory):
    """48 synthetic fields: 4 classes, each with 4 specimens of 3 fields."""
    folder = tmp_path_factory.mktemp("upload") / "textures"
    write_sample(folder, specimens=4, fields=3)
    return folder


@pytest.fixture(scope="session")
def real_data():
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("The reference images are not in ../shared/data")
    return folder

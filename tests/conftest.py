import os
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from graticule_vision.images.synthetic import write_sample
from tests.support.browser import launch_chromium
from tests.support.services import ROOT, Missing, running_services

# Chromium logs most violations itself, but not those whose exception a script catches.
_REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
  console.error(`Content Security Policy: ${event.effectiveDirective} stopped ${event.blockedURI} on ${location}`))"""


@contextmanager
def _required_in_ci():
    try:
        yield
    except Missing as missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(missing))


@pytest.fixture(scope="session")
def services():
    with _required_in_ci(), running_services(flushes=False) as running:
        yield running


@pytest.fixture
def page_faults():
    """Uncaught errors and breaches of the content security policy, any of which fails the test."""
    faults = []
    yield faults
    assert not faults


@pytest.fixture
def page(page_faults):
    with _required_in_ci(), sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(90_000)
        expect.set_options(timeout=90_000)
        page.on("pageerror", lambda error: page_faults.append(error))
        page.context.add_init_script(_REPORT_VIOLATIONS)
        page.context.on(
            "console", lambda line: "Content Security Policy" in line.text and page_faults.append(line.text)
        )
        yield page
        browser.close()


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

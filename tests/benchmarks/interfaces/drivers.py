"""The same work through each interface. A step ends when its user has the outcome."""

import json
import os
import subprocess

from tests.support.browser import drop

_LONGEST_MS = 600_000


class Rest:
    def __init__(self, api):
        self.api = api

    def upload(self, project, source):
        return lambda: self.api.wait(self.api.upload(project, "Benchmark", source)[1])

    def train(self, dataset, method, params):
        return lambda: self.api.report(
            self.api.wait(self.api.train(dataset, method=method, params=params))["result"]["model"]
        )

    def predict(self, model, image, master=None):
        return lambda: self.api.predict(model, image, master)

    def export(self, dataset, target):
        def work():
            job = self.api.wait(self.api.post(f"/datasets/{dataset}/exports", json={"format": "csv"}))
            self.api.save(f"/exports/{job['result']['export']}", target)

        return work

    def gallery(self, dataset):
        return lambda: self.api.get(f"/datasets/{dataset}/images?limit=40")

    def report(self, model):
        return lambda: self.api.report(model)

    def search(self, project, serial):
        return lambda: list(self.api.results(project=project, serial=serial))


class Cli:
    def __init__(self, site, api):
        self.executable = site.executable
        token = api.http.headers["authorization"].split()[1]
        self.environment = os.environ | {"GRATICULE_URL": site.url, "GRATICULE_TOKEN": token}

    def upload(self, project, source):
        return self._command("upload", source, "--project", project)

    def train(self, dataset, method, params):
        settings = [f"--param={name}={json.dumps(value)}" for name, value in params.items()]
        return self._command("train", dataset, "--method", method, *settings)

    def predict(self, model, image, master=None):
        return self._command("predict", image, "--model", model, *(["--master", master] if master else []))

    def _command(self, *arguments):
        def work():
            done = subprocess.run([self.executable, *arguments], env=self.environment, capture_output=True, text=True)
            # A fail and a review have codes of their own.
            assert done.returncode in (0, 3, 4), done.stderr

        return work


class Page:
    """Each step opens the page that a user would start from, and returns what is left to time."""

    def __init__(self, site, page):
        self.url, self.page = site.url, page

    def upload(self, project, source):
        self.page.goto(f"{self.url}/projects/{project}")
        return self._until("datasets", lambda: drop(self.page, source))

    def train(self, dataset, method, params):
        self.page.goto(f"{self.url}/datasets/{dataset}/train?method={method}")
        for name, value in params.items():
            self.page.get_by_label(name.title(), exact=True).fill(str(value))
        return self._until("models", lambda: self.page.locator("#training .primary").dispatch_event("click"))

    def predict(self, model, image, master=None):
        self.page.goto(f"{self.url}/models/{model}")
        if master:
            self.page.locator("#next-master").set_input_files(master)
        return self._until("inspections", lambda: self.page.locator(".drop .primary input").set_input_files(image))

    def export(self, dataset, target):
        self.page.goto(f"{self.url}/datasets/{dataset}")

        def work():
            self._until("exports", lambda: self.page.get_by_role("button", name="Export").dispatch_event("click"))()
            with self.page.expect_download() as download:
                self.page.get_by_role("link", name="Download").dispatch_event("click")
            download.value.save_as(target)

        return work

    def gallery(self, dataset):
        return self._visit(f"/datasets/{dataset}")

    def report(self, model):
        return self._visit(f"/models/{model}")

    def search(self, project, serial):
        return self._visit(f"/projects/{project}/inspections?serial={serial}")

    def _visit(self, path):
        def work():
            assert self.page.goto(self.url + path).ok

        return work

    def _until(self, section, start):
        def work():
            start()
            self.page.wait_for_url(f"**/{section}/*", timeout=_LONGEST_MS)

        return work


def interfaces_of(site, api, browser):
    page = browser.new_page()
    page.context.add_cookies([{"name": "sessionid", "value": site.session(), "url": site.url}])
    return {"page": Page(site, page), "REST": Rest(api), "CLI": Cli(site, api)}

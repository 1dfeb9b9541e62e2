"""Everything that users wait for, through each interface of both deployments, beside the bare work."""

import itertools
import json
import subprocess
import sys
import tempfile
import zipfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import httpx
from playwright.sync_api import sync_playwright

from graticule_domain.kinds import Kind
from graticule_domain.splits import SplitRequest
from graticule_vision.context import Context
from graticule_vision.devices import best_device
from graticule_vision.kinds.training import Order, train_model
from graticule_vision.methods import METHODS
from tests.benchmarks import importing
from tests.benchmarks.bare import bare_model
from tests.benchmarks.interfaces.drivers import interfaces_of
from tests.benchmarks.interfaces.materials import PARAMS, dataset_of, image_of
from tests.benchmarks.interfaces.table import BASELINE, Table
from tests.benchmarks.micrographs import new_site
from tests.benchmarks.timing import PeakMemory, timed
from tests.support.browser import launch_chromium
from tests.support.loopback import serving
from tests.support.pictures import write_files
from tests.support.services import running_services

SIZES, REPEATS, STARTS = (1, 10), 3, 2
IMPORTED, RESULTS = 200, 20
HEADLINES = {Kind.CLASSIFICATION: "accuracy", Kind.SEGMENTATION: "ap50", Kind.KIT: "map50", Kind.CYLINDER: "f_score"}
_numbers = itertools.count()


def clocked(work):
    return lambda *arguments: timed(work, *arguments)[0]


def agreement(result, answer):
    """Of the site's result with the bare model's answer."""
    if "scores" in result:
        return "the bare class" if result["label"] == answer.answer.label else "another class"
    bare = {each.box for each in getattr(answer, "candidates", None) or getattr(answer, "objects", ())}
    return f"{sum(tuple(each['box']) in bare for each in result['objects'])} of {len(result['objects'])} boxes agree"


class Visit:
    """Times the work on one deployment."""

    def __init__(self, table, name, site, api, interfaces, scratch):
        self.table, self.name, self.site, self.api, self.scratch = table, name, site, api, scratch
        self.interfaces, self.context = interfaces, partial(Context, scratch.parent / "weights", best_device())
        self.project, self.datasets = api.create_project("Benchmark"), {}

    def compare(self, row, step, arguments, bare=None, idle=(), repeats=REPEATS, through=None):
        """The baseline and the interfaces take turns. `arguments` gives fresh ones; `bare` returns its seconds."""
        for _ in range(repeats):
            if bare:
                row.seconds[BASELINE].append(bare(*arguments()))
            for name in through or self.interfaces:
                if prepare := getattr(self.interfaces[name], step, None):
                    work = prepare(*arguments())
                    with PeakMemory(self.site, idle) as peak:
                        row.seconds[f"{self.name}, {name}"].append(timed(work)[0])
                    row.megabytes = max(row.megabytes, peak.megabytes)

    def compare_reading(self, row, step, *arguments):
        """The baseline is a server that has REST's answer ready."""
        body = json.dumps(getattr(self.interfaces["REST"], step)(*arguments)()).encode()
        with serving(lambda *_: (200, [], body)) as port, httpx.Client() as http:
            fetch = clocked(lambda *_: http.get(f"http://127.0.0.1:{port}").json())
            self.compare(row, step, lambda: arguments, fetch, idle=("ingest", "train", "bulk", "infer"))

    def files(self, data, times):
        originals, archive = sorted(data.glob("micrographs/images/*")), self.scratch / "images.zip"

        def fresh():
            importing.write_zip(archive, originals, IMPORTED * times, next(_numbers) * IMPORTED * max(SIZES))
            return self.api.create_project(f"Import {next(_numbers)}"), archive

        @clocked
        def copy_archive(_, target):
            with zipfile.ZipFile(archive) as source, zipfile.ZipFile(target, "w") as copy:
                for entry in source.infolist():
                    copy.writestr(entry, source.read(entry))

        light = partial(self.compare, idle=("train", "infer"))
        light(self.table.row("Import", times), "upload", fresh, lambda _, path: importing.bare_loop(path))
        dataset = self._imported(archive)
        light(self.table.row("Export", times), "export", lambda: (dataset, self.scratch / "export.zip"), copy_archive)
        self.compare_reading(self.table.row("Gallery", times), "gallery", dataset)

    def method(self, method, times):
        material, params = dataset_of(method.kind, times), PARAMS.get(method.name, {})
        if (key := (method.kind, times)) not in self.datasets:
            self.datasets[key] = self._imported(write_files(self.scratch / f"{method.kind}{times}", material.files))

        def uncached():
            self.site.run("manage", "shell", "-c", "CachedFeature.objects.all().delete()").check_returncode()
            return self.datasets[key], method.name, params

        @clocked
        def train(*_):
            with tempfile.TemporaryDirectory() as folder:
                order = Order(method, params, SplitRequest(), "dataset", 1, {}, material.kit)
                train_model(order, material.examples, self.context(), Path(folder))

        row = self.table.row(f"Train `{method.name}`", times)
        bare = None if self.site.is_cluster else train
        # Importing the method is no part of the baseline.
        assert method.implementation
        measure = partial(self.compare, row, "train", uncached, bare, ("ingest", "infer", "bulk"), repeats=1)
        # What a page or a command adds to a training depends on neither its method nor its size.
        measure(through=None if method.is_default and times == 1 else ["REST"])
        if times == 1:
            measure(through=["REST"])
        model = next(self.api.each("/models", project=self.project))["id"]
        headline = HEADLINES[method.kind]
        row.accuracy = f"{headline} {self.api.report(model)['metrics'][headline]:.2f}"
        return model

    def predictions(self, method, model):
        with bare_model(self.api, model) as bare:
            for times in SIZES:
                fresh = partial(self._distinct, model, image_of(method.kind, times))

                def predict(_, *files):
                    return bare.answers([bare.sample(*files)])[0]

                row = self.table.row(f"Predict `{method.name}`", times)
                row.accuracy = agreement(self.api.predict(*fresh()), predict(*fresh()))
                measure = partial(self.compare, row, "predict", fresh, clocked(predict), ("ingest", "train", "bulk"))
                measure()
                # A quick one varies most, and costs little to repeat.
                if min(row.seconds[BASELINE]) < 1:
                    measure(repeats=2 * REPEATS, through=["REST"])

    def reading(self, model, times):
        project = self.api.model(model)["project"]
        for number in range(RESULTS * times):
            self.api.predict(*self._distinct(model, image_of(Kind.CLASSIFICATION, 1)), serial=f"{times}-{number}")
        self.compare_reading(self.table.row("Report", times), "report", model)
        self.compare_reading(self.table.row("Search", times), "search", project, f"{times}-0")

    def start_up(self):
        row, commands = self.table.row("Start-up", 1), {}
        commands[BASELINE] = [sys.executable, "-c", "import click, httpx"]
        commands[f"{self.name}, CLI"] = [self.site.executable, "--help"]
        for _ in range(REPEATS):
            for column, command in commands.items():
                row.seconds[column].append(timed(partial(subprocess.run, check=True, capture_output=True), command)[0])
        row = self.table.row("Start the site", 1)
        for _ in range(STARTS):
            row.seconds[BASELINE].append(timed(subprocess.check_call, [sys.executable, "-c", "import timm"])[0])
            names = self.site.stop()
            row.seconds[f"{self.name}, REST"].append(timed(self._start, names)[0])

    def _start(self, names):
        for name in names:
            self.site.start(name)
        self.api.wait_until_healthy()

    def _imported(self, source):
        dataset, job = self.api.upload(self.project, f"Data {next(_numbers)}", source)
        self.api.wait(job)
        return dataset

    def _distinct(self, model, contents):
        """Bytes after a PNG's end make it a file that the site has not stored yet."""
        files = {f"{role}.png": each + b"%d" % next(_numbers) for role, each in enumerate(contents)}
        return model, *(write_files(self.scratch, files) / name for name in files)


def measure(data, methods=METHODS):
    """The deployments take turns, so that both are timed near their baselines."""
    table, visits = Table(), []
    with tempfile.TemporaryDirectory() as folder, running_services() as services, ExitStack() as stack:
        browser = launch_chromium(stack.enter_context(sync_playwright()))
        for name, settings in {"Embedded": None, "Cluster": services.new_site()}.items():
            site, api = stack.enter_context(new_site(settings))
            (scratch := Path(folder, name)).mkdir()
            visits.append(Visit(table, name, site, api, interfaces_of(site, api, browser), scratch))
        for times, visit in itertools.product(SIZES, visits):
            visit.files(data, times)
        for method, visit in itertools.product(map(METHODS.get, methods), visits):
            models = [visit.method(method, times) for times in SIZES]
            visit.predictions(method, models[0])
            for model, times in zip(models, SIZES, strict=True) if method.name == "shape-svm" else ():
                visit.reading(model, times)
        for visit in visits:
            visit.start_up()
    return table.rows()

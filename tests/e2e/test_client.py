import json
import os
import subprocess
import zipfile
from contextlib import ExitStack

import numpy as np
import pytest
from click.testing import CliRunner

from graticule.cli import main
from graticule_client import ApiError, Client
from tests.support.flaky_line import FlakyLine
from tests.support.pictures import encoded, field_png, write_files
from tests.support.services import eventually

pytestmark = pytest.mark.parametrize("site", ["embedded"], indirect=True)
BLANK = encoded(np.zeros((264, 320), np.uint8))


@pytest.fixture(scope="module")
def settings(site, api):
    token = api.http.headers["Authorization"].split()[1]
    return {"GRATICULE_URL": site.url, "GRATICULE_TOKEN": token, "GRATICULE_PROJECT": "Línea 鋳鉄"}


@pytest.fixture(scope="module")
def graticule(settings):
    def run(*arguments, code=0):
        ended = CliRunner().invoke(main, list(map(str, arguments)), env=settings, catch_exceptions=False)
        assert ended.exit_code == code, ended.output
        return json.loads(ended.stdout) if "--json" in arguments else ended.stdout

    return run


@pytest.fixture(scope="module")
def model(api, graticule, sample_folder):
    """It is behind the alias `production`, and its project allows one class."""
    assert graticule("upload", sample_folder, "--create-project", "--json")["image_count"] == 48
    model = graticule("train", "Textures", "--method", "shape-svm", "--seed", 1, "--json")
    api.call("PUT", f"/projects/{model['project']}/aliases/production", json={"model": model["id"]})
    api.call("PUT", f"/projects/{model['project']}/specification", json={"allowed_classes": ["lamellar"]})
    return model


@pytest.fixture
def line(site):
    with FlakyLine(site.url) as line:
        yield line


@pytest.fixture(scope="module")
def known(api, model, sample_folder):
    """An image of each class that the model was trained on, and so is sure of."""
    trained_on, images = api.report(model["id"])["split"]["train"], api.each(f"/datasets/{model['dataset']}/images")
    return {each["label"]: sample_folder / each["name"] for each in images if each["name"] in trained_on}


def test_exit_codes_tell_pass_fail_review_and_error_apart(api, graticule, model, known, tmp_path):
    files = {"L1/pass.png": known["lamellar"].read_bytes(), "L2/review.png": BLANK}
    files |= {"L2/fail.png": known["acicular"].read_bytes(), "L2/error.png": b"This is no image."}
    write_files(tmp_path, files)
    for name, code in zip(files, (0, 4, 3, 1), strict=True):
        answer = graticule("predict", tmp_path / name, "--model", "production", "--json", code=code)
        assert answer["outcome"] == (tmp_path / name).stem
    assert graticule("predict", tmp_path / "L1/pass.png", "--model", model["id"]).startswith("pass    pass.png  lam")
    assert "no model 'staging'" in graticule("predict", tmp_path, "--model", "staging", "--json", code=1)["error"]

    options = "--model", "production", "--naming", "lot/*", "--export", tmp_path / "lots.csv", "--json"
    results = graticule("predict", tmp_path, *options, code=1)["results"]
    assert {f"{each['lot']}/{each['outcome']}.png" for each in results} == set(files)
    assert len((tmp_path / "lots.csv").read_text().splitlines()) == 5
    (tmp_path / "L2/error.png").unlink()
    assert len(graticule("predict", tmp_path / "L2", "--model", model["id"], code=3).splitlines()) == 2


def test_jobs_are_listed_and_followed_and_a_model_is_downloaded(graticule, model, tmp_path):
    write_files(tmp_path, {"more/lamellar/new.png": field_png(seed=5)})
    job = graticule("upload", tmp_path / "more", "--add-to", "textures", "--no-wait", "--json")
    assert graticule("jobs", job["id"], "--wait", "--json")["result"]["dataset"] == model["dataset"]
    assert job["id"] in graticule("jobs", "--state", "succeeded")
    assert graticule("download", "production", "-o", tmp_path / "model.zip", "--json")["model"] == model["id"]
    assert zipfile.ZipFile(tmp_path / "model.zip").testzip() is None


def test_a_large_file_resumes_in_another_client_and_a_lost_answer_makes_one_result(
    api, settings, model, line, tmp_path
):
    image = write_files(tmp_path, {"large.png": field_png().ljust(17 << 20, b"\1")}) / "large.png"
    line.faults = [("/chunks/1", 503)] * 2
    with Client(line.url, settings["GRATICULE_TOKEN"], patience_seconds=0) as hasty, pytest.raises(ApiError):
        hasty.predict(model["id"], image, serial="large")
    line.faults = [("/chunks/1", "lose"), ("/predict", 429), ("/predict", "lose")]
    with Client(line.url, settings["GRATICULE_TOKEN"]) as client:
        result = client.predict(model["id"], image, serial="large")
    assert [len(line.keys(f"/chunks/{number}")) for number in range(3)] == [1, 4, 1]
    assert len(line.keys("/predict")) == 3
    assert [each["id"] for each in api.results(serial="large")] == [result["id"]]
    assert api.http.get(f"/inspections/{result['id']}/original").content == image.read_bytes()


def test_an_upload_is_not_reused_once_its_files_differ_or_it_is_used_up(api, tmp_path):
    project, files = api.create_project("Uploads"), {"a/1.png": field_png(), "a/empty.txt": b"", "b/2.png": BLANK}
    first = api.transfer(project, write_files(tmp_path, files))
    assert api.transfer(project, tmp_path) == first
    api.wait(api.create_dataset(project, "First", first)[1])
    assert first != (second := api.transfer(project, tmp_path)) == api.transfer(project, tmp_path)

    before = (tmp_path / "b/2.png").stat()
    write_files(tmp_path, {"b/2.png": BLANK[::-1]})
    os.utime(tmp_path / "b/2.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert api.transfer(project, tmp_path) != second
    with pytest.raises(ApiError, match="changed while it was being sent"):
        api.transfer(project, tmp_path, lambda *bytes: write_files(tmp_path, {"b/2.png": b"Saved again"}))


def test_the_watcher_sends_each_file_once_across_a_kill_and_an_outage(site, api, settings, model, line, tmp_path):
    folder, output, png = tmp_path / "scope", tmp_path / "output", field_png(seed=7)
    write_files(folder, {"W1/a.png": png, "W1/half.png": png[:999]})
    command = [site.executable, "watch", folder, "--model", "production", "--url", line.url, "--json"]
    command += ["--folder-as", "lot", "--name-as", "serial", "--poll", "0.05", "--settle", "0.1", "--stall", "600"]
    environment = os.environ | settings | {"XDG_CONFIG_HOME": str(tmp_path), "HOME": str(tmp_path)}

    def printed():
        return [json.loads(each) for each in output.read_text().splitlines()]

    with ExitStack() as stack:

        def start(*more):
            process = subprocess.Popen([*command, *more], env=environment, stdout=stack.enter_context(output.open("a")))
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        # It dies after the site has answered, and before it has heard so.
        line.faults = [("/predict", lambda: first.kill())]
        first = start()
        assert first.wait(120) == -9
        line.faults = [("/predict", 502), ("/predict", "lose")]
        second = start()
        eventually(lambda: len(printed()) == 1)
        assert len(set(line.keys("/predict"))) == 1
        write_files(folder, {"W1/half.png": png})
        eventually(lambda: len(printed()) == 2)
        second.kill()
        write_files(folder, {"W1/a.png": field_png(seed=8), "W1/half.png": png, "W1/bad.png": b"This is no image."})
        assert start("--once").wait(120) == 1
        sent = len(line.keys("/predict"))
        # The folder still holds the bad file.
        assert start("--once").wait(120) == 1

    assert len(line.keys("/predict")) == sent
    assert [each["file"] for each in printed() if each["outcome"] == "error"] == ["W1/bad.png"]
    eventually(lambda: list(api.results(serial="bad")))
    results = list(api.results(lot="W1"))
    assert [each["serial"] for each in results] == ["bad", "a", "half", "a"]
    assert {each["id"] for each in results[1:]} == {each["id"] for each in printed() if "id" in each}


def test_a_watched_file_that_is_refused_or_cut_short_holds_up_its_lot_and_every_rerun(api, graticule, model, tmp_path):
    files = {"W9/phone.heic": b"a phone's picture", "W10/cut.png": field_png()[:-12], "W11/empty.png": b""}
    folder = write_files(tmp_path / "scope", files | {f"W14/{'x' * 230}.png": field_png()})
    command = ["watch", folder, "--model", "production", "--folder-as", "lot", "--name-as", "serial"]
    command += ["--once", "--settle", 0.1]
    for _ in range(2):
        graticule(*command, "--stall", 0.2, "--ledger", tmp_path / "ledger", code=1)
    for lot in ("W9", "W10", "W11", "W14"):
        (result,) = eventually(lambda lot=lot: list(api.results(lot=lot)))
        assert result["awaits_review"]
        assert not result["label"]


def test_a_watch_with_a_wrong_option_stops_and_sends_the_file_once_that_is_put_right(api, graticule, known, tmp_path):
    folder = write_files(tmp_path / "scope", {"a.png": known["lamellar"].read_bytes()})
    command = ["watch", folder, "--model", "production", "--lot", "W13"]
    command += ["--once", "--settle", 0.1, "--ledger", tmp_path / "ledger"]
    graticule(*command, "--expected", "nut=1", code=1)
    graticule(*command)
    assert [each["error"] for each in api.results(lot="W13")] == [None]


def test_a_pass_of_an_earlier_watch_does_not_stand_for_another_order(graticule, known, tmp_path):
    folder = write_files(tmp_path / "scope", {"a.png": known["lamellar"].read_bytes()})
    command = ["watch", folder, "--model", "production", "--once", "--settle", 0.1, "--ledger", tmp_path / "ledger"]
    graticule(*command)
    graticule(*command)
    graticule(*command, "--lot", "W12", code=1)


def test_a_models_caution_is_printed(settings, model, known, monkeypatch):
    monkeypatch.setattr(Client, "model", lambda *given: model | {"caution": "It tested badly."})
    ended = CliRunner().invoke(main, ["predict", str(known["lamellar"]), "--model", model["id"]], env=settings)
    assert "warning: It tested badly." in ended.stderr


def test_a_watch_prints_the_caution_of_a_model_that_is_promoted_meanwhile(
    settings, model, known, tmp_path, monkeypatch
):
    answers = iter([model | {"id": "earlier", "caution": None}, model | {"caution": "It tested badly."}])
    monkeypatch.setattr(Client, "model", lambda *given: next(answers))
    folder = write_files(tmp_path / "scope", {f"{n}.png": field_png(seed=n) for n in (31, 32)})
    options = ["--model", "production", "--once", "--settle", "0.1", "--ledger", str(tmp_path / "ledger")]
    assert CliRunner().invoke(main, ["watch", str(folder), *options], env=settings).stderr.count("tested badly") == 1

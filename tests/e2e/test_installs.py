"""The package in a new environment, with only the libraries that it asks for."""

import subprocess
import sys
import venv

import pytest

from graticule_domain.kinds import Kind
from graticule_vision.methods import METHODS
from tests.benchmarks.interfaces.materials import PARAMS, dataset_of, image_of
from tests.support.pictures import write_files
from tests.support.services import ROOT
from tests.support.site import Site

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    venv.create(folder := tmp_path_factory.mktemp("venv"), with_pip=True)
    return folder / "bin"


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, programs, tmp_path_factory):
    folder, source = tmp_path_factory.mktemp(request.param), f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT], check=True)
        (source,) = folder.glob("*.whl")
    subprocess.run([programs / "pip", "uninstall", "--yes", "graticule"], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", "--no-compile", source], check=True)
    with Site(folder, executable=programs / "graticule") as site, site.serve().admin() as api:
        api.http.cookies["sessionid"] = site.session()
        yield site, api


@pytest.mark.parametrize("kind", Kind)
def test_each_kind_goes_from_an_upload_to_a_result(installed, kind, tmp_path):
    site, api = installed
    (method,) = (name for name, each in METHODS.items() if each.kind == kind and each.is_default)
    dataset, job = api.upload(api.create_project(kind), kind, write_files(tmp_path / "data", dataset_of(kind, 1).files))
    api.wait(job)
    model = api.wait(api.train(dataset, params=PARAMS.get(method, {})))["result"]["model"]
    files = {f"{number}.png": each for number, each in enumerate(image_of(kind, 1))}
    result = api.predict(model, *(write_files(tmp_path, files) / name for name in files))
    assert (api.model(model)["method"], result["kind"]) == (method, kind)
    for page in (f"{site.url}/models/{model}", result["url"]):
        assert api.http.get(page).status_code == 200

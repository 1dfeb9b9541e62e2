import re
import shutil
import socket
import stat
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support.pictures import field_png
from tests.support.services import ROOT, eventually
from tests.support.site import Site


@pytest.mark.long
def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True, capture_output=True
    )
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")]
    subprocess.run(install, check=True, capture_output=True)
    # Lends the libraries, but not the checkout: the editable install's own path file is not read this way.
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    with Site(tmp_path, executable=tmp_path / "venv/bin/graticule") as site:
        site.start("demo", "demo", "--port", str(site.port))
        eventually(lambda: "keeps running" in site.log("demo"), 300)
        model = re.search(r"Report: \S+/models/(\S+)", site.log("demo"))[1]
        (tmp_path / "new.png").write_bytes(field_png("acicular"))
        with site.admin() as api:
            assert api.predict(model, tmp_path / "new.png")["label"] == "acicular"
            assert api.http.get(f"{site.url}/static/graticule/site.css").status_code == 200
            assert "Sign in" in api.http.get(f"{site.url}/sign-in").text


def test_a_token_is_all_that_is_printed_and_the_key_is_private(tmp_path):
    site = Site(tmp_path)
    assert "no user named 'ada'" in site.run("token", "ada").stderr
    assert re.fullmatch(r"[0-9a-f]{64}\n", site.run("token", "ada", "--create-admin").stdout)
    assert stat.S_IMODE((tmp_path / "home/secret-key").stat().st_mode) == 0o600


def test_a_database_refuses_another_sites_files(tmp_path):
    sites = [Site(tmp_path / name) for name in "ab"]
    for site in sites:
        site.folder.mkdir()
        site.run("token", "admin", "--create-admin")
    shutil.copytree(tmp_path / "a/home/files", tmp_path / "b/home/files", dirs_exist_ok=True)
    refused = sites[1].run("worker")
    assert refused.returncode == 1
    assert "parts of one site" in refused.stderr


def test_a_port_in_use_and_an_unknown_queue_are_refused(tmp_path):
    site = Site(tmp_path)
    with socket.create_server(("127.0.0.1", site.port)):
        assert "Choose another --host or --port" in site.run("serve", "--port", str(site.port)).stderr
    assert "no queue named 'fast'" in site.run("worker", "--queues", "fast").stderr


def test_a_database_that_refuses_is_quoted(tmp_path, services):
    settings = services.new_site()
    settings["GRATICULE_DATABASE_URL"] += "-mistyped"
    assert 'mistyped" does not exist' in Site(tmp_path, settings).run("migrate").stderr

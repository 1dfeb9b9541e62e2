import re
import subprocess
import sys
import venv
from importlib import metadata

import pytest
from click.testing import CliRunner
from packaging.requirements import Requirement

from graticule.cli import main
from graticule_client.commands.display import Display, printable
from graticule_client.commands.options import Scale
from tests.support.services import ROOT


def needed_by(name):
    yield (distribution := metadata.distribution(name))
    for each in map(Requirement, distribution.requires or []):
        if not each.marker or each.marker.evaluate({"extra": ""}):
            yield from needed_by(each.name)


def test_the_commands_load_no_heavy_library():
    show = "import sys; from graticule.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    words = set(subprocess.check_output([sys.executable, "-c", show], text=True).split())
    assert {"upload", "train", "predict", "jobs", "download", "watch", "run", "serve", "httpx"} <= words
    assert not {"django", "torch", "numpy", "pydantic", "psutil"} & words


def test_the_client_runs_with_only_its_own_requirements(tmp_path):
    venv.create(tmp_path, symlinks=True)
    (packages,) = tmp_path.glob("lib/*/site-packages")
    names = re.findall(r"(?m)^([\w-]+)==", (ROOT / "requirements/client.txt").read_text())
    lent = {each.locate_file(file.parts[0]) for name in names for each in needed_by(name) for file in each.files}
    for path in {*lent, ROOT / "platform/graticule", ROOT / "frontend/graticule_client"}:
        if path.name not in ("..", "__pycache__"):
            (packages / path.name).symlink_to(path)

    def run(*arguments):
        return subprocess.run([tmp_path / "bin/python", "-I", *arguments], capture_output=True, text=True)

    assert "--settle" in run("-m", "graticule_client", "watch", "--help").stdout
    assert "Install Graticule in full" in run("-c", "from graticule.cli import main; main()", "serve").stderr


def test_run_hands_its_arguments_on(monkeypatch):
    commands = []
    monkeypatch.setattr("os.execv", lambda program, command: commands.append(command))
    CliRunner().invoke(main, ["run", "model.zip", "-o", "out", "--help"])
    assert commands == [[sys.executable, "-P", "-m", "graticule_vision.offline", "model.zip", "-o", "out", "--help"]]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("jobs", 2, "GRATICULE_TOKEN"),
        ("jobs --token t --url localhost:8000", 1, "not a site's address"),
        ("jobs --token ключ", 1, "not a token"),
        ("jobs --token t --wait", 2, "Give a job's id"),
        ("upload . --token t", 2, "Give --project"),
        ("train fields --token t --param epochs", 2, "NAME=VALUE"),
        ("predict . --token t --model m --export results.pdf", 2, ".csv"),
        ("predict . --token t --model m --um-per-px 1,250", 2, "decimals or thousands"),
        ("download m --token t -o nowhere/model.zip", 2, "no folder"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(arguments, code, words):
    ended = CliRunner().invoke(main, arguments.split())
    assert (ended.exit_code, ended.stdout) == (code, "")
    assert words in ended.stderr


def test_a_scale_may_have_a_decimal_comma():
    assert [Scale()(each) for each in ("0,125", "7,5", "1.250")] == [0.125, 7.5, 1.25]


def test_bars_go_to_standard_error_and_names_stay_text(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    display = Display(as_json=True)
    display.job({"title": "[bold]鋳鉄", "waiting_for": None, "step": "Reading", "progress": 0.5})
    display.answer({"done": True})
    printed = capsys.readouterr()
    assert printed.out == '{"done": true}\n'
    assert "50%" in printed.err
    assert "[bold]鋳鉄: Reading" in printed.err
    assert printable("a\npass\x1b[2J") == "a pass?[2J"

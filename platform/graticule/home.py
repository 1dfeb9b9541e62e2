"""Private files in the data folder."""

import contextlib
import os
import secrets
import shutil
import socket
import tempfile
from pathlib import Path

import psutil


def secret_key(home: Path) -> str:
    """The site's key, made on first use and readable by its owner alone."""
    path = home / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, contextlib.suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            # Unlike a rename, a link fails if another process got there first.
            os.link(draft.name, path)
    return path.read_text().strip()


def use_own_scratch(home: Path) -> None:
    """Sends this process's temporary files to a folder that `remove_abandoned_scratch` clears once it has gone."""
    folder = _scratch_root(home) / str(os.getpid())
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.tempdir = str(folder)


def remove_abandoned_scratch(home: Path) -> None:
    for folder in _scratch_root(home).glob("[0-9]*"):
        if not psutil.pid_exists(int(folder.name)):
            shutil.rmtree(folder, ignore_errors=True)


def _scratch_root(home: Path) -> Path:
    return home / "scratch" / socket.gethostname()

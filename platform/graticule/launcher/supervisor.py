"""Runs the parts of a site as child processes, restarts those that die, and sweeps."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from graticule.ops import sweeper

_RESTART_SECONDS = 2
_STOP_SECONDS = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Part:
    name: str
    module: str
    arguments: Sequence[str]
    environment: Mapping[str, str]

    def start(self) -> subprocess.Popen[bytes]:
        environment = {**os.environ, **self.environment, "GRATICULE_SUPERVISOR_PID": str(os.getpid())}
        # -P keeps the current folder off the import path.
        command = [sys.executable, "-P", "-m", self.module, *self.arguments]
        return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)


def supervise(parts: Sequence[Part]) -> None:
    """Returns after SIGTERM or Ctrl-C, when every part has ended."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    running = [part.start() for part in parts]
    sweeper.start(stop)
    try:
        while not stop.wait(_RESTART_SECONDS):
            for place, part in enumerate(parts):
                if (code := running[place].poll()) is not None:
                    log.warning("The %s ended with code %s; starting it again.", part.name, code)
                    running[place] = part.start()
    finally:
        _stop_all(running)


def _stop_all(processes: Sequence[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

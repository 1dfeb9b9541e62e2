import contextlib
import re
import threading
import time
from pathlib import Path

import psutil


def timed(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


class PeakMemory:
    """The most resident memory of any process that takes part in an import, short-lived ones included."""

    def __init__(self, site):
        parts = psutil.Process(site.processes["serve"].pid).children()
        self._parts = [each for each in parts if each.cmdline()[-1] not in ("train", "infer")]
        self._stop = threading.Event()
        self.megabytes = 0

    def __enter__(self):
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *error):
        self._stop.set()

    def _watch(self):
        while not self._stop.wait(0.25):
            with contextlib.suppress(psutil.Error, OSError, TypeError):
                for process in [*self._parts, *(child for part in self._parts for child in part.children(True))]:
                    kilobytes = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]
                    self.megabytes = max(self.megabytes, int(kilobytes) >> 10)

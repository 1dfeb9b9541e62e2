"""It polls, because network shares give no word of changes."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from graticule_client.answers import Result
from graticule_client.connection import key_of
from graticule_client.errors import ApiError, JobFailed
from graticule_client.files import Stamp, as_text, files_in, sha256_of
from graticule_client.watching.endings import IMAGE_SUFFIXES, SIGNATURE_BYTES, Ending, ending_of
from graticule_client.watching.ledger import Ledger

_KEY_REUSED = 422
# As in a batch, anything that may be or hold a picture.
_TAKEN_SUFFIXES = IMAGE_SUFFIXES | {"", ".zip"}
_CUT_SHORT = "It stops before its end, and is no longer growing. It is sent if it is completed."
_HOLDS_UP = "If it has a lot or specimen, it stays there for review."


@dataclass(frozen=True)
class Timing:
    poll_seconds: float = 1
    settle_seconds: float = 2
    """How long a file must stay unchanged."""
    stall_seconds: float = 60
    """How long, if it does not look finished."""


@dataclass
class _Waiting:
    stamp: Stamp
    since: float
    not_before: float
    has_failed: bool = False


@dataclass
class Watcher:
    folder: Path
    ledger: Ledger
    timing: Timing
    submit: Callable[[str, Path, str, bool], Result]
    """Is given a file's name in the folder, a copy of the file, an idempotency key, and whether it is a mere stub."""
    report: Callable[[str, Result | str], None]
    """Is given a name, and its result or why it has none."""

    def __post_init__(self) -> None:
        self._done = self.ledger.stamps()
        self._waiting: dict[str, _Waiting] = {}
        self._unreadable: set[str] = set()

    def run(self, once: bool = False) -> None:
        """With `once`, it returns when no file is left to wait for."""
        while self.look() or not once:
            time.sleep(self.timing.poll_seconds)

    def look(self) -> bool:
        """Sends what is ready, oldest first, and says whether any file is still being waited for."""
        earlier, self._waiting = self._waiting, {}
        for name, stamp in self._images():
            if stamp != self._done.get(name):
                now, known = time.monotonic(), earlier.get(name)
                fresh = _Waiting(stamp, since=now, not_before=now + self.timing.settle_seconds)
                self._waiting[name] = known if known and known.stamp == stamp else fresh
        for name, waiting in sorted(self._waiting.items(), key=lambda each: (each[1].stamp.modified_ns, each[0])):
            if time.monotonic() >= waiting.not_before and self._try(name, waiting):
                self.ledger.set_stamp(name, waiting.stamp)
                self._done[name] = self._waiting.pop(name).stamp
        return any(not waiting.has_failed for waiting in self._waiting.values())

    def _images(self) -> Iterator[tuple[str, Stamp]]:
        errors: list[OSError] = []
        for path in files_in(self.folder, errors.append):
            if path.suffix.lower() in _TAKEN_SUFFIXES:
                try:
                    yield path.relative_to(self.folder).as_posix(), Stamp.of(path)
                except OSError as error:
                    errors.append(error)
        unreadable = {str(error.filename): error.strerror for error in errors if self._is_lasting(error)}
        for place in sorted(unreadable.keys() - self._unreadable):
            self.report(place, f"It cannot be read: {unreadable[place]}. It is watched again once it can.")
        self._unreadable = set(unreadable)

    def _is_lasting(self, error: OSError) -> bool:
        """Writers rename their files and folders, so one that has just gone is no fault."""
        return not isinstance(error, FileNotFoundError) or Path(error.filename) == self.folder

    def _try(self, name: str, waiting: _Waiting) -> bool:
        """Whether the file, as it stands, has been dealt with."""
        path, has_stalled = self.folder / name, time.monotonic() - waiting.since >= self.timing.stall_seconds
        with tempfile.TemporaryDirectory(prefix="graticule-") as scratch:
            try:
                if (ending := ending_of(path)) is not Ending.WHOLE and not has_stalled:
                    return False
                # The copy keeps what is sent equal to what was hashed, whatever the microscope does during an outage.
                copy = Path(shutil.copyfile(path, Path(scratch, path.name)))
                if Stamp.of(path) != waiting.stamp:
                    return False
            except OSError as error:
                # Windows locks a file while it is being written.
                if has_stalled and self._is_lasting(error):
                    self._put_off(name, waiting, f"It cannot be read: {error.strerror}.")
                return False
            # A decoder might make up the rows that a file lacks.
            return self._send(name, copy, sha256_of(copy), waiting, _CUT_SHORT if ending is Ending.CUT else "")

    def _send(self, name: str, copy: Path, sha256: str, waiting: _Waiting, why_refused: str) -> bool:
        if (refusals := self.ledger.next_try(name, sha256)) is None:
            return True
        if why_refused:
            # Its lot must hear of it all the same. No signature is an image by itself.
            os.truncate(copy, SIGNATURE_BYTES)
        # A result is reported before it is recorded: after a kill in between, the key fetches the same one again.
        try:
            result = self.submit(name, copy, key_of(str(self.folder), name, sha256, refusals), bool(why_refused))
            self.report(name, result)
            detail, is_refused = result["id"], False
        except ApiError as error:
            if isinstance(error, JobFailed):
                detail, is_refused = f"{why_refused} {_HOLDS_UP}" if why_refused else str(error), True
            elif error.status in (400, 413) and not why_refused:
                return self._send(name, copy, sha256, waiting, str(error))
            elif error.status == _KEY_REUSED:
                detail, is_refused = "It was sent before with other options. Look for its result on the site.", False
            elif error.status == 500:
                self._put_off(name, waiting, str(error))
                return False
            else:
                # Such as a revoked token or a wrong option. To go on would leave the file's lot without it.
                raise ApiError(f"{as_text(name)} was not sent. {error}", error.status) from error
            self.report(name, detail)
        self.ledger.record(name, sha256, detail, is_refused=is_refused, refusals=refusals)
        return True

    def _put_off(self, name: str, waiting: _Waiting, why: str) -> None:
        if not waiting.has_failed:
            self.report(name, f"{why} It will be tried again.")
        waiting.has_failed, waiting.not_before = True, time.monotonic() + self.timing.stall_seconds

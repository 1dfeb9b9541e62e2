"""Resumable uploads. The site remembers an upload under its idempotency key, so nothing is kept on this side."""

import bisect
import itertools
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from graticule_client.connection import Connection, Progress, key_of
from graticule_client.errors import ApiError, Unavailable
from graticule_client.files import Stamp, as_text, files_in, sha256_of

_CHUNKS_AT_ONCE = 3
_log = logging.getLogger(__name__)


class Upload:
    """A file, or a folder's files laid end to end."""

    def __init__(self, source: Path) -> None:
        source = source.absolute()
        self._root = source if source.is_dir() else source.parent
        self._paths = sorted(files_in(source, _raise)) if source.is_dir() else [source]
        if not self._paths:
            raise ApiError(f"{source} is empty. Choose a folder with images in it.")
        self._stamps = [Stamp.of(path) for path in self._paths]
        self._starts = list(itertools.accumulate((stamp.size_bytes for stamp in self._stamps), initial=0))

    def send(self, site: Connection, project: str, progress: Progress, by_content: bool = False) -> str:
        """Sends the chunks that the site lacks. With `by_content`, a copy of the files counts as the same upload."""
        marks = [sha256_of(path) for path in self._paths] if by_content else [str(self._root), self._stamps]
        upload, size_bytes = self._begin(site, project, marks), self._starts[-1]
        step = upload["chunk_bytes"]
        spans = {number: (number * step, min((number + 1) * step, size_bytes)) for number in upload["missing"]}
        progress(done := size_bytes - sum(end - start for start, end in spans.values()), size_bytes)

        def put(number: int) -> None:
            site.call("PUT", f"/uploads/{upload['id']}/chunks/{number}", content=self._read(*spans[number]))

        def went_at_once(number: int) -> bool:
            with suppress(Unavailable):
                put(number)
                return True
            return False

        # Only this thread waits for a site that is away, so that Ctrl-C ends the wait.
        with _resumable(), ThreadPoolExecutor(_CHUNKS_AT_ONCE) as pool:
            tries = pool.map(went_at_once, spans, buffersize=_CHUNKS_AT_ONCE - 1)
            for (number, (start, end)), went in zip(spans.items(), tries, strict=True):
                if not went:
                    site.patiently(partial(put, number))
                progress(done := done + end - start, size_bytes)
        for index in range(len(self._paths)):
            self._check_unchanged(index)
        return upload["id"]

    def _begin(self, site: Connection, project: str, marks: object) -> dict[str, Any]:
        files = [
            {"path": as_text(path.relative_to(self._root).as_posix()), "size": stamp.size_bytes}
            for path, stamp in zip(self._paths, self._stamps, strict=True)
        ]
        key = key_of(project, files, marks)
        while True:
            begun = site.post("/uploads", key=key, json={"project": project, "files": files})
            try:
                return site.get(f"/uploads/{begun['id']}")
            except ApiError as error:
                if error.status != 404:
                    raise
            # That one was used up or has expired. The next key follows from it, so that a restart finds it too.
            key = key_of(key, begun["id"])

    def _read(self, start: int, end: int) -> bytes:
        pieces = []
        for index in range(bisect.bisect_right(self._starts, start) - 1, bisect.bisect_left(self._starts, end)):
            first, last = max(start, self._starts[index]), min(end, self._starts[index + 1])
            with self._paths[index].open("rb") as stream:
                stream.seek(first - self._starts[index])
                pieces.append(stream.read(last - first))
            self._check_unchanged(index)
        return b"".join(pieces)

    def _check_unchanged(self, index: int) -> None:
        if Stamp.of(self._paths[index]) != self._stamps[index]:
            raise ApiError(f"{self._paths[index]} changed while it was being sent. Send it again once it is saved.")


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        _log.warning("Run the same command again, and the upload goes on from here.")
        raise


def _raise(error: OSError) -> NoReturn:
    raise error

import contextlib
import ctypes
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from graticule.files.store import Item, Listed, StoreUnavailable

DRAFT_MARK = ".partial-"
_FLUSHED_SINGLY = 16


@dataclass(frozen=True)
class FolderStore:
    root: Path
    is_remote = False

    def prepare(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def put(self, items: Sequence[Item], lasting: bool = True) -> None:
        # Plain strings, because an import comes through here for every image and pathlib is most of the cost.
        paths = ((item, f"{self.root}/{item.key}") for item in items)
        suffix, drafts = DRAFT_MARK + uuid.uuid4().hex, []
        try:
            for item, path in paths:
                if os.path.exists(path) and _holds(path, item):
                    continue
                if not os.path.isdir(folder := os.path.dirname(path)):
                    os.makedirs(folder, exist_ok=True)
                drafts.append(path)
                with item.open() as content, open(path + suffix, "wb") as target:
                    shutil.copyfileobj(content, target, 1 << 20)
                    if lasting and len(items) <= _FLUSHED_SINGLY:
                        target.flush()
                        os.fsync(target.fileno())
            if lasting and drafts and len(items) > _FLUSHED_SINGLY:
                self.flush()
            for path in drafts:
                os.replace(path + suffix, path)
        except OSError as error:
            for path in drafts:
                Path(path + suffix).unlink(missing_ok=True)
            raise StoreUnavailable(str(error)) from error

    def flush(self) -> None:
        """One flush of the file system costs about as much as that of a few files."""
        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                raise OSError(ctypes.get_errno(), "The files could not be written to disk")
        finally:
            os.close(descriptor)

    def open(self, key: str) -> IO[bytes]:
        return (self.root / key).open("rb")

    def read_range(self, key: str, start: int, end: int) -> bytes:
        with self.open(key) as stream:
            stream.seek(start)
            return stream.read(end - start)

    @contextlib.contextmanager
    def local_path(self, key: str) -> Iterator[Path]:
        yield (self.root / key).resolve(strict=True)

    def size_bytes(self, key: str) -> int:
        return (self.root / key).stat().st_size

    def listing(self) -> Iterator[Listed]:
        for folder, _, names in os.walk(self.root):
            for path in (Path(folder, name) for name in names):
                with contextlib.suppress(FileNotFoundError):
                    yield Listed(str(path.relative_to(self.root)), datetime.fromtimestamp(path.lstat().st_mtime, UTC))

    def delete(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)


def _holds(path: str, item: Item) -> bool:
    """A file that has been damaged must not stand in for a sound copy."""
    with item.open() as content, open(path, "rb") as stored:
        while (block := content.read(1 << 20)) == stored.read(len(block) or 1):
            if not block:
                return True
    return False

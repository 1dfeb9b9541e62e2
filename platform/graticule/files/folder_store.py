import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from graticule.files.store import StoreUnavailable


@dataclass(frozen=True)
class FolderStore:
    root: Path

    def prepare(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def put(self, key: str, content: IO[bytes], size_bytes: int) -> None:
        path = self.root / key
        if path.exists():
            return
        partial = path.with_name(f".partial-{uuid.uuid4().hex}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as target:
                shutil.copyfileobj(content, target, 1 << 20)
                target.flush()
                os.fsync(target.fileno())
            partial.replace(path)
        except OSError as error:
            partial.unlink(missing_ok=True)
            raise StoreUnavailable(str(error)) from error

    def open(self, key: str) -> IO[bytes]:
        return (self.root / key).open("rb")

    def read_range(self, key: str, start: int, end: int) -> bytes:
        with self.open(key) as stream:
            stream.seek(start)
            return stream.read(end - start)

    @contextlib.contextmanager
    def local_path(self, key: str) -> Iterator[Path]:
        yield (self.root / key).resolve(strict=True)

    def delete(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)

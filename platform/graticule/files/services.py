"""Keeps bytes once, by content hash."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from graticule.files.models import Blob
from graticule.files.store import store

_WRITERS = 8


@dataclass(frozen=True)
class Content:
    """Bytes that have been hashed and can be kept."""

    source: bytes | Path | IO[bytes]
    sha256: str
    size_bytes: int

    @classmethod
    def of(cls, source: bytes | Path | IO[bytes]) -> "Content":
        with _reading(source) as stream:
            return cls(source, hashlib.file_digest(stream, "sha256").hexdigest(), stream.seek(0, 2))  # type: ignore[call-overload]


def keep(contents: Iterable[Content]) -> None:
    """Stores the bytes. The caller then has clean-up's grace period to refer to them."""
    # Sorted, so that two uploads lock shared rows in the same order.
    distinct: Sequence[Content] = sorted(
        {each.sha256: each for each in contents}.values(), key=lambda each: each.sha256
    )
    # Rows first: this waits for a clean-up that is deleting the same bytes, and keeps any later one away.
    Blob.objects.bulk_create(
        [Blob(sha256=each.sha256, size_bytes=each.size_bytes) for each in distinct],
        update_conflicts=True,
        unique_fields=["sha256"],
        update_fields=["unused_since"],
        batch_size=1000,
    )
    if len(distinct) == 1:
        _put(distinct[0])
    else:
        with ThreadPoolExecutor(_WRITERS) as pool:
            list(pool.map(_put, distinct))


def local_path(sha256: str) -> AbstractContextManager[Path]:
    return store().local_path(blob_key(sha256))


def blob_key(sha256: str) -> str:
    return f"blobs/{sha256[:2]}/{sha256}"


def _put(content: Content) -> None:
    with _reading(content.source) as stream:
        store().put(blob_key(content.sha256), stream, content.size_bytes)


@contextmanager
def _reading(source: bytes | Path | IO[bytes]) -> Iterator[IO[bytes]]:
    if isinstance(source, Path):
        with source.open("rb") as stream:
            yield stream
    elif isinstance(source, bytes):
        yield io.BytesIO(source)
    else:
        source.seek(0)
        yield source

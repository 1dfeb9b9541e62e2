from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import IO, ClassVar, NamedTuple, Protocol

from django.conf import settings
from django.utils.module_loading import import_string


class StoreUnavailable(Exception):
    """The store did not answer, or is full. The work may succeed later."""


class Item(NamedTuple):
    key: str
    size_bytes: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]


class Listed(NamedTuple):
    key: str
    written_at: datetime


class Store(Protocol):
    """Bytes under keys. Reading a key that does not exist raises FileNotFoundError."""

    is_remote: ClassVar[bool]
    """Reads spend their time waiting, so it pays to have several under way."""

    def prepare(self) -> None:
        """Creates the folder or bucket if it is missing."""

    def put(self, items: Sequence[Item], lasting: bool = True) -> None:
        """Nothing partial ever shows under a key. A key's content never changes, so a repeat only mends damage."""

    def open(self, key: str) -> IO[bytes]: ...

    def read_range(self, key: str, start: int, end: int) -> bytes: ...

    def local_path(self, key: str) -> AbstractContextManager[Path]:
        """A file to read, valid inside the `with` block."""

    def size_bytes(self, key: str) -> int: ...

    def listing(self) -> Iterator[Listed]:
        """All that it holds, in no order. What comes or goes meanwhile may be listed or not."""

    def delete(self, key: str) -> None: ...


@cache
def store() -> Store:
    path, options = settings.STORE
    return import_string(path)(**options)

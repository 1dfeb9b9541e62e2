"""Lists the files of an upload, whether loose or zipped. A name inside a zip is never used as a path on disk."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from graticule.files.transfers import ReceivedFile
from graticule_domain import uploads, zips
from graticule_domain.errors import Refusal
from graticule_vision.formats.text import DOS, encoding_of
from graticule_vision.images.codecs import Source, check_file_size

_IN_MEMORY_BYTES = 16 << 20


@dataclass(frozen=True, slots=True)
class Member:
    path: str
    size_bytes: int
    open: Callable[[], IO[bytes]]

    def read(self) -> bytes:
        with self._reading() as stream:
            return stream.read(self.size_bytes)

    def source(self, cleanup: ExitStack) -> Source:
        """Its bytes or, if it is large, a temporary file that lasts as long as `cleanup`."""
        if self.size_bytes <= _IN_MEMORY_BYTES:
            return self.read()
        check_file_size(self.size_bytes)
        copy = cleanup.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        with self._reading() as stream:
            shutil.copyfileobj(stream, copy, 1 << 20)
        copy.flush()
        return Path(copy.name)

    @contextmanager
    def _reading(self) -> Iterator[IO[bytes]]:
        try:
            with self.open() as stream:
                yield stream
        except zips.ZIP_DAMAGE as error:
            raise Refusal("The file is damaged inside the zip. Zip the folder again.") from error


def list_members(files: Iterable[ReceivedFile]) -> Iterator[Member]:
    """In the order in which their bytes lie in the upload, which is the quickest to read."""
    for file in files:
        if not uploads.is_zip(file.path):
            yield Member(file.path, file.size_bytes, file.open)
            continue
        archive = zips.open_zip(file.open(), file.path)
        folder = file.path.rpartition("/")[0]
        entries = zips.zip_entries(archive, _name_encoding(archive))
        for path, entry in sorted(entries, key=lambda pair: pair[1].header_offset):
            yield Member(
                f"{folder}/{path}" if folder else path, entry.file_size, partial(zips.open_entry, archive, entry)
            )


def in_groups(members: Iterable[Member], most_files: int) -> Iterator[list[Member]]:
    """Each group is small enough to hold in memory."""
    group, size_bytes = [], 0
    for member in members:
        group.append(member)
        size_bytes += member.size_bytes
        if len(group) == most_files or size_bytes > _IN_MEMORY_BYTES:
            yield group
            group, size_bytes = [], 0
    if group:
        yield group


def check_readable(path: str) -> None:
    """Refuses a file that holds pictures which cannot be read."""
    if uploads.is_zip(path):
        raise Refusal("A zip inside a zip is not opened. Unpack it, or upload it as a file of its own.")
    if uploads.suffix_of(path) in uploads.OTHER_PICTURES:
        raise Refusal(f"Graticule cannot read this format. Save it as {uploads.IMAGE_FORMATS}.")


def _name_encoding(archive: zipfile.ZipFile) -> str:
    """macOS writes UTF-8 without saying so, and Windows writes its language's DOS code page."""
    names = b"\n".join(each.filename.encode("cp437") for each in archive.infolist() if not zips.states_encoding(each))
    return encoding_of(names, DOS)

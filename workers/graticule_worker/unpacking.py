"""Lists the files of an upload, whether loose or zipped. A name inside a zip is never used as a path on disk."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from graticule.datasets.models import UploadedFile
from graticule.files.services import local_path
from graticule_domain import limits, uploads
from graticule_domain.errors import Refusal


@dataclass(frozen=True)
class Member:
    path: str
    local: Callable[[], AbstractContextManager[Path]]
    """A file to read, valid inside the `with` block."""


def list_members(files: Iterable[UploadedFile], open_zips: ExitStack) -> Iterator[Member]:
    for file in files:
        if not uploads.is_zip(file.path):
            yield Member(file.path, partial(local_path, file.blob_id))
            continue
        stream = open_zips.enter_context(open_zips.enter_context(local_path(file.blob_id)).open("rb"))
        archive = uploads.open_zip(stream, file.path)
        folder = file.path.rpartition("/")[0]
        for path, entry in uploads.zip_entries(archive):
            yield Member(uploads.tidy_path(f"{folder}/{path}"), partial(_extracted, archive, entry))


@contextmanager
def _extracted(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[Path]:
    if entry.file_size > limits.IMAGE_BYTES:
        raise Refusal(f"The file is over the limit of {limits.IMAGE_BYTES // limits.GB} GB a file. Split it up.")
    # Python inflates deflate in steps, but bzip2 and LZMA without bound, whatever size the entry declares.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal("The zip uses a rare compression. Zip the folder again with the standard one (deflate).")
    with tempfile.NamedTemporaryFile() as copy:
        try:
            with archive.open(entry) as source:
                shutil.copyfileobj(source, copy, 1 << 20)
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
            raise Refusal("The file is damaged inside the zip. Zip the folder again.") from error
        copy.flush()
        yield Path(copy.name)

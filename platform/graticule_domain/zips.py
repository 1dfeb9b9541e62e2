"""Opens a zip only if that is safe."""

import zipfile
import zlib
from typing import IO

from graticule_domain import limits
from graticule_domain.errors import Refusal
from graticule_domain.uploads import is_litter, tidy_path

ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


def open_zip(stream: IO[bytes], name: str) -> zipfile.ZipFile:
    """Opens a zip that is within the limits. `zipfile` never reads past the sizes that are checked here."""
    zip_bytes = stream.seek(0, 2)
    try:
        # `zipfile` loads the whole directory, so its size is checked from the record at the end of the file.
        _, _, _, _, count, directory_bytes, *_ = zipfile._EndRecData(stream) or [0] * 6  # type: ignore[attr-defined]
        if count > limits.ZIP_ENTRIES or directory_bytes > limits.ZIP_DIRECTORY_BYTES:
            raise Refusal(f"{name} has too many entries; the limit is {limits.ZIP_ENTRIES:,}. Split it up.")
        archive = zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise Refusal(f"{name} is not a complete zip file. Zip the folder again and upload that.") from error
    entries = archive.infolist()
    if len(entries) > limits.ZIP_ENTRIES:
        raise Refusal(f"{name} has {len(entries):,} entries; the limit is {limits.ZIP_ENTRIES:,}. Split it up.")
    expanded_bytes = sum(entry.file_size for entry in entries)
    allowed_bytes = min(limits.ZIP_EXPANDED_BYTES, max(limits.ZIP_FREE_BYTES, limits.ZIP_RATIO * zip_bytes))
    if expanded_bytes > allowed_bytes:
        raise Refusal(
            f"{name} would expand to {expanded_bytes / limits.GB:.1f} GB; the limit for a zip of its size is "
            f"{allowed_bytes / limits.GB:.1f} GB. Split it up, or upload the folder itself."
        )
    if any(entry.flag_bits & 1 for entry in entries):
        raise Refusal(f"{name} is protected by a password. Zip the folder again without one.")
    return archive


def zip_entries(archive: zipfile.ZipFile, encoding: str = "cp437") -> list[tuple[str, zipfile.ZipInfo]]:
    """The path and entry of each file that a person put in the zip. `encoding` is for names that state none."""
    names = (
        (
            entry.filename if states_encoding(entry) else entry.filename.encode("cp437").decode(encoding, "replace"),
            entry,
        )
        for entry in archive.infolist()
    )
    files = ((tidy_path(name), entry) for name, entry in names if not name.endswith(("/", "\\")))
    return [(path, entry) for path, entry in files if not is_litter(path)]


def open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    # Python inflates deflate in steps, but bzip2 and LZMA without bound, whatever size the entry declares.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal("The zip uses a rare compression. Zip the folder again with the standard one (deflate).")
    return archive.open(entry)


def states_encoding(entry: zipfile.ZipInfo) -> bool:
    return bool(entry.flag_bits & 0x800) or entry.filename.isascii()

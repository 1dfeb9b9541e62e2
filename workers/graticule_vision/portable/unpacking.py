"""Takes a model's files out of its zip. Each is JSON, tensors or a picture, and none is ever executed."""

import hashlib
import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from graticule_domain import limits, zips
from graticule_domain.errors import Refusal, first_error
from graticule_domain.model_archives import ARCHIVE_FORMAT, CONTENTS_FILE, Contents
from graticule_vision.context import Context

_LARGEST_JSON_BYTES = 32 << 20


class Damaged(Exception):
    """Its text is the cause, as a sentence."""


class Newer(Exception):
    """Its text says what is newer, as a clause."""


def unpack(stream: IO[bytes], name: str, folder: Path, context: Context) -> Contents:
    if not zipfile.is_zipfile(stream):
        raise Damaged("It is not a complete zip file.")
    archive = zips.open_zip(stream, name)
    listed = zips.zip_entries(archive)
    if (total_bytes := sum(entry.file_size for _, entry in listed)) > limits.MODEL_BYTES:
        raise Refusal(f"{name} holds over {limits.MODEL_BYTES / limits.GB:g} GB, which no model does. Check the file.")
    if CONTENTS_FILE not in (entries := dict(listed)):
        raise Refusal(f"{name} is not a Graticule model: it has no {CONTENTS_FILE}. Use a model's download as it is.")
    if len({path.casefold() for path in entries}) < len(listed):
        raise Damaged("It holds two files of one name.")
    content = b"".join(_pieces(archive, CONTENTS_FILE, entries.pop(CONTENTS_FILE)))
    contents = read_json(Contents, content, CONTENTS_FILE, ARCHIVE_FORMAT)
    if extra := sorted(entries.keys() - contents.files.keys()):
        raise Damaged(f"It holds {extra[0][:100]!r}, which {CONTENTS_FILE} does not list.")
    done_bytes = 0
    for path, sha256 in contents.files.items():
        if path not in entries:
            raise Damaged(f"{path} is missing.")
        digest = hashlib.sha256()
        with (folder / path).open("wb") as target:
            for piece in _pieces(archive, path, entries[path]):
                context.progress((done_bytes := done_bytes + len(piece)) / total_bytes, "Unpacking the model")
                digest.update(piece)
                target.write(piece)
        if digest.hexdigest() != sha256:
            raise Damaged(f"{path} does not match its checksum.")
    return contents


def read_json[Shape: BaseModel](
    shape: type[Shape], content: bytes, path: str, newest_format: int | None = None
) -> Shape:
    """The format comes first, since a newer one may have any other shape."""
    try:
        value = from_json(content, allow_inf_nan=False)
    except ValueError as error:
        raise Damaged(f"{path} is not JSON: {error}.") from error
    stated = value.get("format") if isinstance(value, dict) else None
    if newest_format and isinstance(stated, int) and stated > newest_format:
        raise Newer(f"its {path} has format {stated}, and this one reads up to {newest_format}")
    if not _is_storable(value):
        raise Damaged(f"{path} holds a NUL character, or a number that is not finite.")
    try:
        return shape.model_validate_json(content, strict=True)
    except ValidationError as error:
        raise Damaged(f"{path}: {first_error(error)[:300]}") from error


def _is_storable(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_storable, [*value, *value.values()]))
    if isinstance(value, list):
        return all(map(_is_storable, value))
    return math.isfinite(value) if isinstance(value, float) else not (isinstance(value, str) and "\0" in value)


def _pieces(archive: zipfile.ZipFile, path: str, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    if path.endswith(".json") and entry.file_size > _LARGEST_JSON_BYTES:
        raise Damaged(f"{path} is over {_LARGEST_JSON_BYTES >> 20} MB.")
    try:
        with zips.open_entry(archive, entry) as source:
            while piece := source.read(1 << 20):
                yield piece
    # A damaged directory can point before the start of the file.
    except (*zips.ZIP_DAMAGE, OSError, Refusal) as error:
        raise Damaged(f"{path} cannot be read from the zip.") from error

"""Decodes an upload's images and stores them, batch by batch. Their rows stay unseen until the import is published."""

import os
import tempfile
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from graticule.datasets.merging import Page
from graticule.datasets.models import Image, Import, Pyramid
from graticule.files.services import Content, keep
from graticule.jobs import leases
from graticule_domain.errors import Refusal
from graticule_domain.geometry import Box
from graticule_domain.kinds import Kind
from graticule_vision.images import previews
from graticule_vision.images.data_bar import find_field
from graticule_vision.images.decoding import Picture, read_pictures
from graticule_vision.images.pyramid import write_pyramid
from graticule_vision.prefetch import prefetch
from graticule_worker.attempts import Attempt
from graticule_worker.unpacking import Member

_THREADS = min(8, os.cpu_count() or 1)
_FILES_A_BATCH = 128
_BYTES_A_BATCH = 24 << 20


@dataclass(slots=True)
class Taken:
    """What became of one image file. It has no pages if it was refused, or if the dataset already has it."""

    path: str
    sha256: str = ""
    pages: list[Page] = field(default_factory=list)
    orientation: int = 1
    refusal: str = ""


@dataclass
class _Batch:
    taken: list[Taken] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    pyramids: list[Pyramid] = field(default_factory=list)
    contents: list[Content] = field(default_factory=list)
    thumbnails: bytearray = field(default_factory=bytearray)
    temporary_files: ExitStack = field(default_factory=ExitStack)


class ImageIntake:
    def __init__(self, source: Import, attempt: Attempt, known: Container[tuple[str, str]]) -> None:
        """`known` has the path and hash of each file that the dataset already holds."""
        self._source, self._attempt, self._known = source, attempt, known
        self._crops = Kind(source.dataset.kind).crops_data_bars

    def take(self, members: Sequence[Member]) -> list[Taken]:
        taken: list[Taken] = []
        for batch in prefetch(self._read_batch, _batches(members), _THREADS, ahead=_THREADS):
            with batch.temporary_files:
                keep(batch.contents)
            with leases.holding(self._attempt.job):
                Image.objects.bulk_create(batch.images)
                Pyramid.objects.bulk_create(batch.pyramids)
            taken += batch.taken
            self._attempt.progress(
                0.95 * len(taken) / len(members), f"Reading images ({len(taken):,} of {len(members):,})"
            )
        return taken

    def _read_batch(self, members: Sequence[Member]) -> _Batch:
        batch = _Batch()
        for member in members:
            batch.taken.append(taken := Taken(member.path))
            lengths = len(batch.images), len(batch.pyramids), len(batch.contents)
            try:
                self._read_file(member, taken, batch)
            except Refusal as refusal:
                taken.pages, taken.refusal = [], refusal.message
                del batch.images[lengths[0] :], batch.pyramids[lengths[1] :], batch.contents[lengths[2] :]
        if batch.images:
            batch.contents.append(pack := Content.of(bytes(batch.thumbnails)))
            for image in batch.images:
                image.thumbnails_id = pack.sha256
        return batch

    def _read_file(self, member: Member, taken: Taken, batch: _Batch) -> None:
        source = member.source(batch.temporary_files)
        original = Content.of(source)
        taken.sha256 = original.sha256
        if (member.path, original.sha256) in self._known:
            return
        batch.contents.append(original)
        for number, picture in enumerate(read_pictures(source)):
            image = self._image(picture, original, batch)
            image.name, image.page, taken.orientation = member.path, number, picture.orientation
            batch.images.append(image)
            taken.pages.append(Page(image.pk, image.width, image.height, image.detected_crop, picture.scale))

    def _image(self, picture: Picture, original: Content, batch: _Batch) -> Image:
        crop = find_field(picture.pixels) if self._crops else Box(0, 0, picture.width, picture.height)
        shown = previews.overview(picture)
        rendered, preview_type = previews.preview(picture, shown)
        batch.contents.append(preview := self._held(rendered, batch) if rendered else original)
        thumbnail = previews.fit_within(shown, previews.THUMBNAIL_PX)
        start = len(batch.thumbnails)
        batch.thumbnails += previews.encode_jpeg(thumbnail)
        # A data bar is alike in all of an instrument's images, so it stays out of the hash.
        top, bottom = (row * len(thumbnail) // picture.height for row in (crop.y0, crop.y1))
        image = Image(
            project_id=self._attempt.job.project_id,
            dataset_id=self._source.dataset_id,
            source_id=self._source.pk,
            original_id=original.sha256,
            width=picture.width,
            height=picture.height,
            orientation=picture.orientation,
            pixel_digest=picture.digest(),
            perceptual_hash=previews.perceptual_hash(thumbnail[top : max(bottom, top + 1)]),
            detected_crop=crop,
            preview_id=preview.sha256,
            preview_type=preview_type,
            thumbnail_start=start,
            thumbnail_end=len(batch.thumbnails),
        )
        if not previews.fits_browser(picture):
            packed = batch.temporary_files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            offsets = write_pyramid(picture.pixels, packed)
            batch.contents.append(tiles := Content.of(packed))
            batch.pyramids.append(Pyramid(image=image, tiles_id=tiles.sha256, offsets=offsets))
        return image

    @staticmethod
    def _held(rendered: bytes, batch: _Batch) -> Content:
        """A stack of a thousand pages is one batch, whose previews must not all stay in memory."""
        if len(batch.images) < _FILES_A_BATCH:
            return Content.of(rendered)
        path = Path(batch.temporary_files.enter_context(tempfile.TemporaryDirectory()), "preview")
        path.write_bytes(rendered)
        return Content.of(path)


def _batches(members: Sequence[Member]) -> Iterator[list[Member]]:
    batch, size_bytes = [], 0
    for member in members:
        batch.append(member)
        size_bytes += member.size_bytes
        if len(batch) == _FILES_A_BATCH or size_bytes > _BYTES_A_BATCH:
            yield batch
            batch, size_bytes = [], 0
    if batch:
        yield batch

"""Zips a dataset version so that importing the zip gives the same dataset."""

import itertools
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from graticule.datasets.exports import add_export
from graticule.datasets.models import Entry, Image, Version
from graticule.datasets.versions import pinned_by
from graticule.files.services import Content, keep, local_path
from graticule.files.store import store
from graticule.jobs import leases
from graticule_domain.facts import Facts
from graticule_domain.geometry import Box, size_key
from graticule_domain.kinds import Kind
from graticule_domain.labels import ExportFormat, LabelStatus
from graticule_domain.recipes import Recipe
from graticule_domain.splits import Subset
from graticule_vision.formats import tables
from graticule_vision.formats.drawings import Drawn
from graticule_vision.formats.writers import WRITERS
from graticule_vision.images.decoding import read_picture
from graticule_vision.images.previews import encode_png
from graticule_vision.prefetch import prefetch
from graticule_worker.attempts import Attempt

_FETCHED_AHEAD = 4


def export_dataset(attempt: Attempt) -> None:
    job = attempt.job
    version = pinned_by(job)
    with tempfile.TemporaryFile() as packed:
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            _Packer(version, archive, attempt).pack(ExportFormat(job.payload["format"]))
        keep([content := Content.of(packed)])
    leases.publish(job, lambda: {"export": str(add_export(job=job, version=version, sha256=content.sha256).pk)})


class _Packer:
    def __init__(self, version: Version, archive: zipfile.ZipFile, attempt: Attempt) -> None:
        self._version, self._archive, self._attempt = version, archive, attempt
        self._stems: Counter[str] = Counter()
        self._rows: list[tuple[str, Facts]] = []
        self._stacks = set(
            Image.objects.filter(source__dataset=version.dataset_id, page=1).values_list("original", flat=True)
        )

    def pack(self, format: ExportFormat) -> None:
        version = self._version
        drawn = self._pack_images()
        if version.entries().exclude(annotation=None).exists():
            for path, text in WRITERS[format](drawn, sorted(version.classes)):
                self._archive.writestr(path, text)
        # Without object labels, nothing has asked for the images yet.
        for _ in drawn:
            pass
        self._archive.writestr("labels.csv", tables.write(self._rows))
        if version.recipe:
            recipe = Recipe.model_validate(version.recipe)
            images = Image.objects.filter(pk__in=recipe.images)
            paths = {
                str(image.pk): self._add(image, original, f"references/{self._stem(image)}")
                for image, original in zip(images, _originals(images), strict=True)
            }
            self._archive.writestr(
                "recipe.json", recipe.with_images(paths).model_dump_json(indent=2, exclude_none=True)
            )

    def _pack_images(self) -> Iterator[Drawn]:
        """Writes each image as it goes, and gives those that have objects, or are known to have none."""
        folder = "scans" if self._version.dataset.kind == Kind.CYLINDER else "images"
        entries = self._version.entries().select_related("image", "master").order_by("position")
        originals = _originals([image for each in entries for image in (each.image, each.master) if image])
        for done, entry in enumerate(entries):
            self._attempt.progress(done / self._version.image_count, "Packing images")
            image, stem = entry.image, self._stem(entry.image)
            path = self._add(image, next(originals), f"{folder}/{stem}")
            if entry.master:
                self._add(entry.master, next(originals), f"masters/{stem}")
            self._rows.append((path, _facts(entry, self._version)))
            if entry.annotation_id:
                yield Drawn(path, image.width, image.height, self._archive.getinfo(path).file_size, entry.shapes)
                entry.annotation = None

    def _stem(self, image: Image) -> str:
        """Unique in any letter case, since label files are matched by name alone."""
        stem = PurePosixPath(image.name).stem + (f"-page{image.page + 1}" if image.original_id in self._stacks else "")
        while self._stems[stem.casefold()]:
            self._stems[stem.casefold()] += 1
            stem = f"{stem}-{self._stems[stem.casefold()]}"
        self._stems[stem.casefold()] = 1
        return stem

    def _add(self, image: Image, original: Path, path: str) -> str:
        """The original file or, for a page of a stack, that page as models see it."""
        if image.original_id in self._stacks:
            path += ".png"
            self._archive.writestr(path, encode_png(read_picture(original, image.page).pixels), zipfile.ZIP_STORED)
        else:
            path += PurePosixPath(image.name).suffix
            self._archive.write(original, path, zipfile.ZIP_STORED)
        return path


def _originals(images: Iterable[Image]) -> Iterator[Path]:
    """Each lasts until the next is asked for. The pages of a stack share one fetch."""

    def fetch(run: tuple[str, int]) -> tuple[ExitStack, Path, int]:
        (sha256, pages), held = run, ExitStack()
        return held, held.enter_context(local_path(sha256)), pages

    runs = ((sha256, len(list(same))) for sha256, same in itertools.groupby(each.original_id for each in images))
    fetched = prefetch(fetch, runs, _FETCHED_AHEAD, _FETCHED_AHEAD) if store().is_remote else map(fetch, runs)
    for held, path, pages in fetched:
        with held:
            yield from itertools.repeat(path, pages)


def _facts(entry: Entry, version: Version) -> Facts:
    status = LabelStatus(entry.status) if entry.status in (LabelStatus.DRAFT, LabelStatus.MODEL_LABELLED) else None
    subset = Subset(entry.subset) if entry.subset else None
    size_crop = version.crops.get(size_key(entry.image.width, entry.image.height))
    own_crop = None if entry.crop == (size_crop or entry.image.detected_crop) else entry.crop
    crops = (Box(*each) if each else None for each in (own_crop, size_crop))
    return Facts(entry.label, entry.specimen, entry.um_per_px, subset, entry.metadata, status, *crops)

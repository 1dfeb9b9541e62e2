"""Decodes an upload's images and stores them, batch by batch. Their rows stay unseen until the import is published."""

import itertools
import math
import os
import tempfile
import uuid
from collections.abc import Container, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.context import BaseContext
from pathlib import Path

from django.db import connection

from graticule.bulk_rows import insert_rows
from graticule.datasets.merging import Page
from graticule.datasets.models import Image, Import, Pyramid
from graticule.files.services import Content, keep
from graticule.jobs import leases
from graticule.launcher.setup import become_child
from graticule_domain.errors import Refusal
from graticule_domain.kinds import Kind
from graticule_vision.images.intake import Examined, examine_files
from graticule_vision.prefetch import CORES, prefetch
from graticule_worker.attempts import Attempt
from graticule_worker.fork_server import fork_server
from graticule_worker.unpacking import Member, in_groups

_FEWEST_A_BATCH, _MOST_A_BATCH = 64, 256


@dataclass(slots=True)
class Taken:
    """What became of one image file. It has no pages if it was refused, or if the dataset already has it."""

    path: str
    sha256: str = ""
    pages: list[Page] = field(default_factory=list)
    orientation: int = 1
    refusal: str = ""


@dataclass
class _Rows:
    """What one batch adds to the store and the database."""

    contents: list[Content] = field(default_factory=list)
    images: list[dict[str, object]] = field(default_factory=list)
    pyramids: list[Pyramid] = field(default_factory=list)

    def kept(self, source: bytes | Path) -> str:
        self.contents.append(Content.of(source))
        return self.contents[-1].sha256


def start_decoders() -> BaseContext:
    return fork_server("graticule_worker.decoding_entry")


class ImageIntake:
    def __init__(self, source: Import, attempt: Attempt, known: Container[tuple[str, str]]) -> None:
        """`known` has the path and hash of each file that the dataset already holds."""
        self._source, self._attempt, self._known = source, attempt, known
        self._crop_bars = Kind(source.dataset.kind).crops_data_bars

    def take(self, members: Sequence[Member]) -> list[Taken]:
        share = math.ceil(len(members) / CORES)
        batches = list(in_groups(members, min(max(share, _FEWEST_A_BATCH), _MOST_A_BATCH)))
        taken: list[Taken] = []
        with _decoders(len(batches)) as decoders:
            # One more batch than there are cores is under way, so that none idles while another's files are written.
            for some, rows in prefetch(partial(self._take_batch, decoders), batches, CORES + 1, ahead=CORES + 1):
                with leases.holding(self._attempt.job):
                    ids = {"project": self._attempt.job.project_id, "dataset": self._source.dataset_id}
                    insert_rows(Image, rows.images, **ids, source=self._source.pk)
                    Pyramid.objects.bulk_create(rows.pyramids)
                taken += some
                self._attempt.progress(
                    0.95 * len(taken) / len(members), f"Reading images ({len(taken):,} of {len(members):,})"
                )
        return taken

    def _take_batch(self, decoders: Executor, members: Sequence[Member]) -> tuple[list[Taken], _Rows]:
        taken, fresh, rows = [Taken(member.path) for member in members], [], _Rows()
        with ExitStack() as temporary:
            # This thread ends with the import, and must not take a pooled connection with it.
            temporary.callback(connection.close)
            for member, each in zip(members, taken, strict=True):
                try:
                    source = member.source(temporary)
                    each.sha256 = (original := Content.of(source)).sha256
                    if (each.path, each.sha256) not in self._known:
                        fresh.append((each, source, original))
                except Refusal as refusal:
                    each.refusal = refusal.message
            folder = Path(temporary.enter_context(tempfile.TemporaryDirectory()))
            outcomes = decoders.submit(
                examine_files, [source for _, source, _ in fresh], self._crop_bars, folder
            ).result()
            pages = []
            for (each, _, original), outcome in zip(fresh, outcomes, strict=True):
                if isinstance(outcome, str):
                    each.refusal = outcome
                else:
                    rows.contents.append(original)
                    pages += [(each, page) for page in outcome]
            if pages:
                _add_pages(rows, pages)
            keep(rows.contents)
            rows.contents.clear()
        return taken, rows


def _add_pages(rows: _Rows, pages: Sequence[tuple[Taken, Examined]]) -> None:
    thumbnails = rows.kept(b"".join(page.thumbnail for _, page in pages))
    for (file, page), end in zip(pages, itertools.accumulate(len(page.thumbnail) for _, page in pages), strict=True):
        image_id = uuid.uuid4()
        rows.images.append(
            {
                "id": image_id,
                "name": file.path,
                "original": file.sha256,
                "page": len(file.pages),
                "width": page.width,
                "height": page.height,
                "orientation": page.orientation,
                "pixel_digest": page.pixel_digest,
                "perceptual_hash": page.perceptual_hash,
                "detected_crop": page.crop,
                "preview": rows.kept(page.preview) if page.preview else file.sha256,
                "preview_type": page.preview_type,
                "thumbnails": thumbnails,
                "thumbnail_start": end - len(page.thumbnail),
                "thumbnail_end": end,
            }
        )
        if page.pyramid:
            rows.pyramids.append(
                Pyramid(image_id=image_id, tiles_id=rows.kept(page.pyramid[0]), offsets=page.pyramid[1])
            )
        file.pages.append(Page(image_id, page.width, page.height, page.crop, page.scale))
        file.orientation = page.orientation


def _decoders(batches: int) -> Executor:
    """Processes, because threads spend their time waiting for each other on small images."""
    if batches <= 1:
        return ThreadPoolExecutor(1)
    return ProcessPoolExecutor(min(CORES, batches), start_decoders(), become_child, (os.getpid(),))

"""Answers a scan that is small enough for one job, and publishes the answer of any."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from graticule.files.models import Blob
from graticule.files.services import Content, keep, local_path
from graticule.inspections.models import Inspection, ScanTiles
from graticule.inspections.services import Finding, publish_finding
from graticule.jobs import leases
from graticule_domain.errors import Refusal
from graticule_domain.geometry import Box
from graticule_domain.results import ScanAnswer
from graticule_vision.context import Context
from graticule_vision.images.decoding import Picture, pixel_count, read_single_picture
from graticule_vision.images.looks import looks_of
from graticule_vision.images.previews import encode_jpeg, fit_within
from graticule_vision.kinds.cylinder.inspector import ScanInspector
from graticule_vision.samples import Sample
from graticule_vision.scans.layers import Tiles, part_tiles, whole_tiles
from graticule_worker.attempts import Attempt

ROLES = ("scan", "master")
_MASTER_FINER_BY = 4
_MOST_BYTES_A_PIXEL = 8
_PREVIEW_PX = 1024


def is_large(inspection: Inspection, most_pixels: int) -> bool:
    for role, most in zip(ROLES, (most_pixels, _MASTER_FINER_BY * most_pixels), strict=True):
        # The size of the file says enough of a very large one, and saves fetching it.
        if Blob.objects.get(pk=blob_of(inspection, role)).size_bytes > _MOST_BYTES_A_PIXEL * most:
            return True
        with file_of(inspection, role) as path:
            if pixel_count(path) > most:
                return True
    return False


def _picture(inspection: Inspection, role: str) -> Picture:
    with file_of(inspection, role) as path:
        return read_single_picture(path, page_of(inspection, role))


def inspect(attempt: Attempt, inspection: Inspection, inspector: ScanInspector, context: Context) -> None:
    with ThreadPoolExecutor(len(ROLES)) as pool:
        scan, master = pool.map(partial(_picture, inspection), ROLES)
        um_per_px, drawing = scan.um_per_px(inspection.um_per_px), list[Future[Tiles]]()
        sample = replace(_sample(scan), um_per_px=um_per_px, master=_sample(master))
        answer, eighths = inspector.inspect(sample, context, lambda part: drawing.append(pool.submit(part_tiles, part)))
    tiles = [each.result() for each in drawing]
    publish(attempt, inspection, answer, sample.crop, um_per_px, scan.pixels, eighths, tiles)


def publish(
    attempt: Attempt,
    inspection: Inspection,
    answer: ScanAnswer,
    whole: Box,
    um_per_px: float | None,
    shown: np.ndarray,
    eighths: np.ndarray | None,
    tiles: Sequence[Tiles] = (),
) -> None:
    rows = [kept_tiles(inspection, each) for each in (*tiles, *([] if eighths is None else [whole_tiles(eighths)]))]
    keep([preview := Content.of(encode_jpeg(fit_within(shown, _PREVIEW_PX)))])
    finding = Finding(
        answer,
        whole.width,
        whole.height,
        whole,
        preview.sha256,
        "image/jpeg",
        um_per_px,
        looks_of(shown),
        pixel_digest=Content.of(f"{inspection.original_id} {inspection.page}".encode()).sha256,
    )

    def write() -> dict[str, str]:
        ScanTiles.objects.bulk_create(rows)
        return publish_finding(inspection, finding)

    leases.publish(attempt.job, write)


def kept_tiles(inspection: Inspection, tiles: Tiles) -> ScanTiles:
    """The row is not yet saved."""
    keep([content := Content.of(bytes(tiles.content))])
    return ScanTiles(inspection=inspection, holder=tiles.holder, blob_id=content.sha256, index=tiles.index)


def page_of(inspection: Inspection, role: str) -> int | None:
    return inspection.page if role == "scan" else None


def blob_of(inspection: Inspection, role: str) -> str:
    return str(inspection.original_id if role == "scan" else inspection.master_id)


def _sample(picture: Picture) -> Sample:
    return Sample("", Box(0, 0, picture.width, picture.height), lambda: picture.pixels)


@contextmanager
def file_of(inspection: Inspection, role: str) -> Iterator[Path]:
    """A refusal within the block says which of the two files it is about."""
    try:
        with local_path(blob_of(inspection, role)) as path:
            yield path
    except Refusal as refusal:
        raise Refusal(f"The {role} cannot be used. {refusal.message}") from refusal

"""Answers a scan that is small enough for one job, and publishes the answer of any."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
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


def read_unless_large(inspection: Inspection, most_pixels: int) -> Sample | None:
    """The scan, with its master."""
    most = dict(zip(ROLES, (most_pixels, _MASTER_FINER_BY * most_pixels), strict=True))
    # The size of the file says enough of a very large one, and saves fetching it.
    blobs = Blob.objects.in_bulk([blob_of(inspection, role) for role in ROLES])
    if any(blobs[blob_of(inspection, role)].size_bytes > _MOST_BYTES_A_PIXEL * most[role] for role in ROLES):
        return None
    with ExitStack() as files, ThreadPoolExecutor(len(ROLES)) as pool:

        def fetch(role: str) -> Path | None:
            with naming(role):
                path = files.enter_context(local_path(blob_of(inspection, role)))
                return path if pixel_count(path) <= most[role] else None

        def read(role: str, path: Path) -> Picture:
            with naming(role):
                return read_single_picture(path, page_of(inspection, role))

        if None in (paths := list(pool.map(fetch, ROLES))):
            return None
        scan, master = pool.map(read, ROLES, paths)
    return replace(_sample(scan), um_per_px=scan.um_per_px(inspection.um_per_px), master=_sample(master))


def inspect(attempt: Attempt, inspection: Inspection, scan: Sample, inspector: ScanInspector, context: Context) -> None:
    drawing = list[Future[Tiles]]()
    with ThreadPoolExecutor(2) as pool:
        answer, eighths = inspector.inspect(scan, context, lambda part: drawing.append(pool.submit(part_tiles, part)))
    tiles = [each.result() for each in drawing]
    publish(attempt, inspection, answer, scan.crop, scan.um_per_px, scan.read(), eighths, tiles)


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
    preview = Content.of(encode_jpeg(fit_within(shown, _PREVIEW_PX)))
    rows = kept_tiles(inspection, [*tiles, *([] if eighths is None else [whole_tiles(eighths)])], preview)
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


def kept_tiles(inspection: Inspection, tiles: Sequence[Tiles], *also: Content) -> list[ScanTiles]:
    """The rows are not yet saved. What is kept together waits for the store only once."""
    contents = [Content.of(bytes(each.content)) for each in tiles]
    keep([*contents, *also])
    return [
        ScanTiles(inspection=inspection, holder=each.holder, blob_id=content.sha256, index=each.index)
        for each, content in zip(tiles, contents, strict=True)
    ]


def page_of(inspection: Inspection, role: str) -> int | None:
    return inspection.page if role == "scan" else None


def blob_of(inspection: Inspection, role: str) -> str:
    return str(inspection.original_id if role == "scan" else inspection.master_id)


def _sample(picture: Picture) -> Sample:
    return Sample("", Box(0, 0, picture.width, picture.height), lambda: picture.pixels)


@contextmanager
def naming(role: str) -> Iterator[None]:
    """A refusal within the block says which of the two files it is about."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"The {role} cannot be used. {refusal.message}") from refusal

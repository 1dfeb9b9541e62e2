"""All that an import needs from an image file's pixels."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from graticule_domain.errors import Refusal
from graticule_domain.geometry import Box
from graticule_domain.scales import Scale
from graticule_vision.images import previews
from graticule_vision.images.codecs import Source
from graticule_vision.images.data_bar import find_field
from graticule_vision.images.decoding import Picture, read_pictures
from graticule_vision.images.pyramid import write_pyramid


@dataclass(frozen=True, slots=True)
class Examined:
    """One page."""

    width: int
    height: int
    orientation: int
    scale: Scale | None
    crop: Box
    pixel_digest: str
    perceptual_hash: int
    thumbnail: bytes
    preview: Path | None
    """None when the file itself will do."""
    preview_type: str
    pyramid: tuple[Path, list[int]] | None


def examine_files(sources: Sequence[Source], crop_bars: bool, folder: Path) -> list[list[Examined] | str]:
    """For each file its pages, or why it was refused. Previews and tiles are written into `folder`."""
    outcomes: list[list[Examined] | str] = []
    for source in sources:
        try:
            outcomes.append([_examine(picture, crop_bars, folder) for picture in read_pictures(source)])
        except Refusal as refusal:
            outcomes.append(refusal.message)
    return outcomes


def _examine(picture: Picture, crop_bars: bool, folder: Path) -> Examined:
    width, height = picture.width, picture.height
    crop = find_field(picture.pixels) if crop_bars else Box(0, 0, width, height)
    shown = previews.overview(picture)
    rendered, preview_type = previews.preview(picture, shown)
    preview = pyramid = None
    if rendered:
        (preview := folder / uuid.uuid4().hex).write_bytes(rendered)
    if not previews.fits_browser(picture):
        with (tiles := folder / uuid.uuid4().hex).open("wb") as target:
            pyramid = tiles, write_pyramid(picture.pixels, target)
    thumbnail = previews.fit_within(shown, previews.THUMBNAIL_PX)
    # A data bar is alike in all of an instrument's images, so it stays out of the hash.
    top, bottom = (row * len(thumbnail) // height for row in (crop.y0, crop.y1))
    return Examined(
        width=width,
        height=height,
        orientation=picture.orientation,
        scale=picture.scale,
        crop=crop,
        pixel_digest=picture.digest(),
        perceptual_hash=previews.perceptual_hash(thumbnail[top : max(bottom, top + 1)]),
        thumbnail=previews.encode_jpeg(thumbnail),
        preview=preview,
        preview_type=preview_type,
        pyramid=pyramid,
    )

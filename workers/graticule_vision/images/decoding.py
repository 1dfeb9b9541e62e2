"""The one path from a file to pixels, for import, preview, training and prediction."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image, UnidentifiedImageError

from graticule_domain import limits
from graticule_domain.errors import Refusal
from graticule_domain.uploads import IMAGE_FORMATS
from graticule_vision.images.levels import to_8_bit

# Graticule applies its own limit, with its own message.
Image.MAX_IMAGE_PIXELS = None

_PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "WEBP")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_BIT_DEPTH_OFFSET = 24


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray
    """Upright uint8, (height, width) when grey and (height, width, 3) RGB otherwise."""
    browser_type: str | None = None
    """The file's media type, if a browser would show exactly these pixels for it."""

    @property
    def width(self) -> int:
        return self.pixels.shape[1]

    @property
    def height(self) -> int:
        return self.pixels.shape[0]

    def digest(self) -> str:
        """Equal for identical images, whichever format holds them."""
        digest = hashlib.sha256(repr(self.pixels.shape).encode())
        digest.update(self.pixels.data)
        return digest.hexdigest()


def read_picture(path: Path, page: int = 0) -> Picture:
    with _pages(path) as pages:
        return pages[page].read()


def read_single_picture(path: Path) -> Picture:
    with _pages(path) as pages:
        if len(pages) > 1:
            raise Refusal(f"The file has {len(pages)} pages, and a prediction takes one. Send each page by itself.")
        return pages[0].read()


def read_pictures(path: Path) -> Iterator[Picture]:
    with _pages(path) as pages:
        for page in pages:
            yield page.read()


@dataclass(frozen=True)
class _PillowPage:
    image: Image.Image
    path: Path
    header: bytes

    def read(self) -> Picture:
        image = self.image
        _check_size(*image.size)
        image.load()
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        if image.format == "PNG" and self.header[_PNG_BIT_DEPTH_OFFSET] == 16:
            # Pillow would keep only the high byte of 16-bit colour.
            return _finish(imagecodecs.png_decode(self.path.read_bytes()), orientation)
        plain = image.mode in ("L", "RGB") and not image.has_transparency_data
        browser_type = image.get_format_mimetype() if image.format in ("JPEG", "PNG") else None  # type: ignore[attr-defined]
        if not plain:
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        return _finish(np.asarray(image), orientation, browser_type if plain and orientation == 1 else None)


@dataclass(frozen=True)
class _TiffPage:
    page: tifffile.TiffPage

    def read(self) -> Picture:
        page, kinds = self.page, tifffile.PHOTOMETRIC
        _check_size(page.imagewidth, page.imagelength * page.imagedepth * max(1, page.samplesperpixel // 4))
        ends = (offset + count for offset, count in zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > page.parent.filehandle.size:
            raise EOFError
        values = page.asarray()
        if page.axes == "SYX":
            values = np.moveaxis(values, 0, -1)
        elif page.axes not in ("YX", "YXS"):
            raise Refusal("The TIFF holds a volume. Save each slice as a page or a file of its own.")
        if page.photometric == kinds.PALETTE and page.colormap is not None:
            palette = page.colormap.T >> 8 if page.colormap.max() > 255 else page.colormap.T
            values = palette.astype(np.uint8)[values.astype(np.uint16) if values.ndim == 2 else values[..., 0]]
        elif page.photometric == kinds.SEPARATED:
            inks = values[..., :4] >> 8 * (values.itemsize - 1)
            size = (page.imagewidth, page.imagelength)
            values = np.asarray(Image.frombytes("CMYK", size, inks.astype(np.uint8).tobytes()).convert("RGB"))
        elif page.photometric not in (kinds.MINISBLACK, kinds.MINISWHITE, kinds.RGB) and not (
            page.photometric == kinds.YCBCR and page.compression == tifffile.COMPRESSION.JPEG
        ):
            raise Refusal("The TIFF uses a colour space that Graticule cannot read. Save it as grey or RGB.")
        elif 1 < page.bitspersample < 8:
            values = values * np.uint8(255 // (2**page.bitspersample - 1))
        if values.ndim == 3 and not set(page.extrasamples) - {tifffile.EXTRASAMPLE.UNSPECIFIED}:
            values = values[..., :3] if values.shape[2] > 2 else values[..., 0]
        picture = _finish(values, page.tags.valueof("Orientation", 1))
        return Picture(255 - picture.pixels) if page.photometric == kinds.MINISWHITE else picture


@contextmanager
def _pages(path: Path) -> Iterator[list[_PillowPage] | list[_TiffPage]]:
    with path.open("rb") as stream:
        header = stream.read(32)
        if not header:
            raise Refusal("The file is empty. Save or copy it again.")
        if stream.seek(0, 2) > limits.IMAGE_BYTES:
            raise Refusal(f"The file is over the limit of {limits.IMAGE_BYTES // limits.GB} GB an image. Split it up.")
        stream.seek(0)
        try:
            if header.startswith(_TIFF_SIGNATURES):
                with tifffile.TiffFile(stream) as tiff:
                    yield _tiff_pages(tiff)
            else:
                yield [_PillowPage(Image.open(stream, formats=_PILLOW_FORMATS), path, header)]
        except (Refusal, MemoryError):
            raise
        except UnidentifiedImageError as error:
            raise Refusal(f"The file is not a readable image. Save it as {IMAGE_FORMATS}.") from error
        except Exception as error:  # Decoders raise nearly every type of error on damaged bytes.
            raise Refusal("The image is damaged or cut short. Save or copy it again.") from error


def _tiff_pages(tiff: tifffile.TiffFile) -> list[_TiffPage]:
    pages = []
    for number, page in enumerate(tiff.pages):
        if number >= limits.IMAGE_PAGES:
            raise Refusal(f"The TIFF has over {limits.IMAGE_PAGES:,} pages, which is the limit. Split it up.")
        pages.append(_TiffPage(page.aspage()))
    # Instruments add thumbnails as pages; a few flag their only page as one.
    return [each for each in pages if not each.page.is_reduced and not each.page.is_mask] or [pages[0]]


def _check_size(width: int, height: int) -> None:
    if width * height > limits.IMAGE_PIXELS:
        raise Refusal(
            f"The image has {width * height / 1e6:,.0f} megapixels; the limit is {limits.IMAGE_PIXELS / 1e6:,.0f}. "
            "Reduce it or cut it into fields."
        )


def _finish(values: np.ndarray, orientation: int, browser_type: str | None = None) -> Picture:
    pixels = to_8_bit(values)
    if pixels.ndim == 3 and all(_is_grey(part) for part in (pixels[::16, ::16], pixels)):
        pixels = pixels[..., 0]
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return Picture(np.ascontiguousarray(pixels), browser_type)


def _is_grey(pixels: np.ndarray) -> bool:
    return np.array_equal(pixels[..., 0], pixels[..., 1]) and np.array_equal(pixels[..., 0], pixels[..., 2])

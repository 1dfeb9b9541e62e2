import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from graticule_domain import limits
from graticule_domain.errors import Refusal
from graticule_vision.images import spool
from graticule_vision.images.data_bar import find_field
from graticule_vision.images.decoding import read_picture
from graticule_vision.images.synthetic import draw_field
from tests.support.pictures import encoded

GREY = draw_field("globular", 0)
COLOUR = np.dstack([GREY, GREY[::-1], 255 - GREY])


def tiff(values, **options):
    tifffile.imwrite(stream := io.BytesIO(), values, **options)
    return stream.getvalue()


@pytest.fixture(scope="module")
def decode(tmp_path_factory):
    path = tmp_path_factory.mktemp("decoding") / "image"

    def decode(content):
        path.write_bytes(content)
        return read_picture(path)

    return decode


FORMS = {
    "grey as RGB": (encoded(np.dstack([GREY] * 3)), GREY),
    "palette PNG": (encoded(Image.fromarray(GREY).convert("P")), GREY),
    "palette TIFF": (encoded(Image.fromarray(GREY).convert("P"), "TIFF"), GREY),
    "opaque alpha": (encoded(Image.fromarray(COLOUR).convert("RGBA")), COLOUR),
    "alpha TIFF": (encoded(Image.fromarray(COLOUR).convert("RGBA"), "TIFF"), COLOUR),
    "BMP": (encoded(COLOUR, "BMP"), COLOUR),
    "WebP": (encoded(COLOUR, "WEBP", lossless=True), COLOUR),
    "1-bit PNG": (encoded(GREY > 128), (GREY > 128) * 255),
    "1-bit fax": (encoded(GREY > 128, "TIFF", compression="group4"), (GREY > 128) * 255),
    "white is zero": (tiff(255 - GREY, photometric="miniswhite"), GREY),
    "16-bit PNG": (encoded(GREY.astype(np.uint16) * 257), GREY),
    "12 in 16 bits": (tiff(GREY.astype(np.uint16) * 16, compression="lzw"), GREY),
    "12 in 16 bits, colour PNG": (bytes(imagecodecs.png_encode(COLOUR.astype(np.uint16) * 16)), COLOUR),
    "signed 32-bit": (tiff(GREY.astype(np.int32) * 1000 - 9000), GREY),
    "float BigTIFF": (tiff(GREY / np.float32(255), bigtiff=True, tile=(64, 64), compression="zlib"), GREY),
    "planar": (tiff(np.moveaxis(COLOUR, 2, 0), photometric="rgb", planarconfig="separate"), COLOUR),
    "CMYK": (encoded(Image.fromarray(COLOUR).convert("CMYK"), "TIFF"), COLOUR),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_image_gives_its_pixels(decode, form):
    content, expected = FORMS[form]
    assert np.array_equal(decode(content).pixels, expected)


@pytest.mark.parametrize("form", FORMS)
def test_reading_in_bands_gives_the_same_pixels(decode, form, monkeypatch):
    monkeypatch.setattr(spool, "LARGE_PIXELS", 100)
    monkeypatch.setattr(spool, "_BAND_PIXELS", 20_000)
    content, expected = FORMS[form]
    assert np.array_equal(decode(content).pixels, expected)


def test_a_bright_data_bar_does_not_leave_a_dim_field_black(decode):
    values = GREY.astype(np.uint16) * 257
    values[:240] //= 16
    pixels = decode(tiff(values)).pixels
    assert pixels[:240].std() > 40
    assert find_field(pixels).height == 240


def test_hot_and_missing_pixels_do_not_flatten_a_deep_image(decode):
    values = GREY.astype(np.float32)
    values[0, :3] = 1e9, np.nan, -np.inf
    assert np.array_equal(decode(tiff(values)).pixels[1:], GREY[1:])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("large_pixels", [100, 10**9])
def test_orientation_is_applied_once(decode, orientation, large_pixels, monkeypatch):
    monkeypatch.setattr(spool, "LARGE_PIXELS", large_pixels)
    monkeypatch.setattr(spool, "_BAND_PIXELS", 2000)
    exif = Image.Exif()
    exif[274] = orientation
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(encoded(GREY, exif=exif)))))
    for content in (encoded(GREY, exif=exif), tiff(GREY, extratags=[(274, "H", 1, orientation)])):
        assert np.array_equal(decode(content).pixels, upright)


def test_too_many_pixels_are_refused_before_decoding(decode, monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 1000)
    for content in (encoded(GREY)[:100], tiff(GREY)):
        with pytest.raises(Refusal, match="megapixels"):
            decode(content)


@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF"])
def test_a_large_image_that_is_cut_short_is_refused(decode, form, monkeypatch):
    monkeypatch.setattr(spool, "LARGE_PIXELS", 100)
    with pytest.raises(Refusal, match="cut short"):
        decode(encoded(GREY, form)[:-3000])


def ome(**metadata):
    return tiff(GREY, ome=True, metadata=metadata)


@pytest.mark.parametrize(
    ("content", "um_per_px"),
    [
        (ome(PhysicalSizeX=0.4, PhysicalSizeY=0.4), 0.4),
        (ome(PhysicalSizeX=65, PhysicalSizeXUnit="nm"), 0.065),
        (ome(PhysicalSizeX=25400 / 72), None),
        (ome(), None),
        (tiff(GREY, imagej=True, resolution=(4, 4), metadata={"unit": "um"}), 0.25),
        (tiff(GREY, imagej=True, resolution=(300, 300), metadata={"unit": "inch"}), None),
        (tiff(GREY, imagej=True, resolution=(0, 0), metadata={"unit": "um"}), None),
        (tiff(GREY, resolution=(300, 300), resolutionunit="inch"), None),
        (encoded(GREY, dpi=(600, 600)), None),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_scale_is_read_and_never_invented(decode, content, um_per_px):
    scale = decode(content).scale
    assert (scale and scale.um_per_px) == um_per_px


@given(st.sampled_from(list(FORMS)), st.integers(0, 300), st.binary(min_size=1, max_size=8))
def test_a_damaged_file_gives_pixels_or_a_refusal(decode, form, offset, damage):
    content = FORMS[form][0]
    try:
        pixels = decode(content[:offset] + damage + content[offset + len(damage) :]).pixels
    except Refusal:
        return
    assert pixels.dtype == np.uint8
    assert pixels.size
    assert pixels.shape[2:] in ((), (3,))

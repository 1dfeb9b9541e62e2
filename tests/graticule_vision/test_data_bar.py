import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graticule_domain.geometry import Box
from graticule_vision.images.data_bar import find_field
from graticule_vision.images.decoding import read_picture
from graticule_vision.images.synthetic import TEXTURES, draw_field

fields = st.builds(
    lambda texture, seed: draw_field(texture, seed)[:240], st.sampled_from(list(TEXTURES)), st.integers(0, 999)
)


def bar(height, background, text="HV 20 kV  WD 10.1 mm  500x"):
    rows = np.full((height, 320), background, np.uint8)
    cv2.putText(rows, text, (4, height // 2 + 5), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255 if background < 128 else 0,))
    return rows


@given(fields, st.integers(18, 60), st.sampled_from([0, 20, 240, 255]), st.booleans(), st.booleans())
def test_a_bar_of_text_is_cut_off_exactly(field, height, background, on_top, as_jpeg):
    image = np.vstack([bar(height, background), field] if on_top else [field, bar(height, background)])
    if as_jpeg:
        image = cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_GRAYSCALE)
    assert find_field(image) == (Box(0, height, 320, 240 + height) if on_top else Box(0, 0, 320, 240))


@given(fields, st.integers(1, 60), st.sampled_from([0, 255]))
def test_an_image_without_text_is_left_whole_even_with_a_flat_margin(field, height, background):
    assert find_field(np.vstack([field, bar(height, background, text="")])) == Box(0, 0, 320, 240 + height)


def test_a_row_of_particles_on_a_flat_ground_is_not_text():
    image = np.vstack([draw_field("network", 0)[:240], np.zeros((40, 320), np.uint8)])
    for x in range(20, 320, 30):
        cv2.circle(image, (x, 260), 8, (230,), -1)
    assert find_field(image) == Box(0, 0, 320, 280)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 255))
def test_tiny_images_are_left_whole(width, height, level):
    assert find_field(np.full((height, width), level, np.uint8)) == Box(0, 0, width, height)


def test_a_crop_set_for_a_size_replaces_detection_at_that_size_only():
    crops = {"320x264": Box(5, 5, 100, 100)}
    assert find_field(draw_field("network", 0), crops) == Box(5, 5, 100, 100)
    assert find_field(draw_field("network", 0)[10:], crops) == Box(0, 0, 320, 230)


@pytest.mark.parametrize(
    ("pattern", "rows"),
    [
        ("formats/FEI-Helios-Ebeam*", 29),
        ("formats/*Zeiss_SEM*", 34),
        ("formats/micrograph*", 38),
        *((pattern, 0) for pattern in ("strip/*/*", "textures/images/*", "powder/*/*.png", "ductile-iron/*/*")),
    ],
)
def test_real_instruments_bars_are_found_and_nothing_else(real_data, pattern, rows):
    pictures = map(read_picture, real_data.glob(pattern))
    assert {picture.height - find_field(picture.pixels).height for picture in pictures} == {rows}

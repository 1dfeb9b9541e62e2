"""A dataset's rows as vision's samples."""

from functools import partial

import numpy as np

from graticule.datasets.models import Entry, Image
from graticule.files.services import local_path
from graticule_vision.images.decoding import read_picture
from graticule_vision.samples import Sample


def sample_of(entry: Entry) -> Sample:
    return Sample(entry.image.pixel_digest, entry.crop_box, partial(pixels_of, entry.image))


def pixels_of(image: Image) -> np.ndarray:
    with local_path(image.original_id) as path:
        return read_picture(path, image.page).pixels

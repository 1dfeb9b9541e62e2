"""Generated inputs of each kind, at the usual size and at ten times that. No method was developed on these seeds."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from graticule_domain.kinds import Kind
from graticule_domain.splits import Subset
from graticule_vision.images.synthetic import TEXTURES, draw_field
from graticule_vision.kinds.kit.data import Kit
from graticule_vision.samples import Example
from tests.support import textures
from tests.support.cylinders import pair, pair_example, pair_files
from tests.support.kits import kit_files, kit_of, kit_photo, photo
from tests.support.particles import drawn, nodule_example, scattered, via_files
from tests.support.pictures import encoded

_FIRST_SEED = 70_000
_PARTS, _DEFECTS, _PAIR_SIZE = [0, 1], 6, (400, 320)
# A time budget would hide what the site adds, so methods that iterate take few steps. `auto` has only the budget.
PARAMS = {
    "auto": {"minutes": 0.1},
    "mask-rcnn": {"steps": 20},
    "os2d-plus": {"steps": 5},
    "os2d": {"steps": 5},
    "dense-diff": {"steps": 40},
    "patch-cnn": {"steps": 10},
}


@dataclass(frozen=True)
class Material:
    files: dict[str, bytes]
    examples: list[Example]
    """The same images and labels, in memory."""
    kit: Kit | None = None


@cache
def dataset_of(kind, times):
    """It has `times` the usual number of images."""
    seeds = range(_FIRST_SEED, _FIRST_SEED + times * {Kind.CLASSIFICATION: 6, Kind.KIT: 2}.get(kind, 5))
    match kind:
        case Kind.CLASSIFICATION:
            named = {f"{texture}/{seed}.png": (texture, seed) for texture in TEXTURES for seed in seeds}
            examples = [Example(name, textures.sample(*each), each[0]) for name, each in named.items()]
            return Material({each.name: encoded(each.sample.read()) for each in examples}, examples)
        case Kind.SEGMENTATION:
            return Material(via_files(seeds), list(map(nodule_example, seeds)))
        case Kind.KIT:
            tested = [replace(kit_photo(_PARTS, seed), subset=Subset.TEST) for seed in range(len(seeds))]
            return Material(kit_files(_PARTS, [_PARTS] * len(seeds), 1), tested, kit_of(_PARTS, 1))
        case Kind.CYLINDER:
            examples = [pair_example(seed, _DEFECTS, _PAIR_SIZE) for seed in seeds]
            return Material(pair_files(seeds, _DEFECTS, _PAIR_SIZE), examples)


@cache
def image_of(kind, times):
    """The file of an image with `times` the usual pixels and, for a scan, that of its master."""

    def grown(*size):
        return tuple(round(side * times**0.5) for side in size)

    match kind:
        case Kind.CLASSIFICATION:
            width, height = grown(320, 240)
            return [encoded(np.tile(draw_field("network", _FIRST_SEED - 1)[:240], (4, 4))[:height, :width])]
        case Kind.SEGMENTATION:
            size = grown(480, 240)
            return [encoded(drawn(scattered(_FIRST_SEED - 1, 40 * times, *size), *size))]
        case Kind.KIT:
            return [encoded(photo(_PARTS, _FIRST_SEED - 1, grown(640, 480))[0])]
        case Kind.CYLINDER:
            master, scan, *_ = pair(_FIRST_SEED - 1, _DEFECTS, grown(1024, 768))
            return [encoded(scan), encoded(master)]

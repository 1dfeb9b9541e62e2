"""Memory on the largest inputs."""

import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pyvips

from tests.benchmarks.micrographs import new_site
from tests.benchmarks.timing import PeakMemory, timed
from tests.support.pictures import encoded


def mosaic(path, data, width, height, colour=False, deep=False, **options):
    image = pyvips.Image.new_from_file(min(data.glob("micrographs/images/*"))).crop(0, 0, 640, 480).copy_memory()
    image = image.bandjoin([image * 0.9, image * 0.7]).cast("uchar").copy(interpretation="srgb") if colour else image
    image = (image * 16).cast("ushort").copy(interpretation="grey16") if deep else image
    image.embed(0, 0, width, height, extend="repeat").write_to_file(path, **options)


def five_gigabytes(path, data):
    noise = np.random.default_rng(0).integers(0, 256, (2048, 2560), np.uint8)
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(1024):
            archive.writestr(f"{number % 2}/{number}.tif", encoded(np.roll(noise, number, 1), "TIFF"))


INPUTS = {
    "18,000 × 14,000 colour.tif": (mosaic, {"width": 18_000, "height": 14_000, "colour": True, "compression": "lzw"}),
    "18,000 × 14,000 colour.jpg": (mosaic, {"width": 18_000, "height": 14_000, "colour": True}),
    "18,000 × 14,000 16-bit.png": (mosaic, {"width": 18_000, "height": 14_000, "deep": True, "compression": 1}),
    "100,000 × 2,000 grey.tif": (mosaic, {"width": 100_000, "height": 2_000}),
    "1,024 images.zip": (five_gigabytes, {}),
}


def measure(data):
    for name, (write, options) in INPUTS.items():
        with tempfile.TemporaryDirectory() as folder, new_site() as (site, api), PeakMemory(site) as peak:
            write(path := Path(folder, name), data, **options)
            sending, (dataset, job) = timed(api.upload, api.create_project("Benchmark"), name, path)
            importing, _ = timed(api.wait, job)
            assert not [
                each for each in api.call("GET", f"/datasets/{dataset}")["problems"] if each["severity"] == "error"
            ]
            yield {
                "Input": name,
                "Size": f"{path.stat().st_size >> 20:,} MB",
                "Sending": f"{sending:.1f} s",
                "Import": f"{importing:.1f} s",
                "Largest process": f"{peak.megabytes} MB",
            }

"""A site's model with nothing around it."""

import io
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from graticule_domain.geometry import Box
from graticule_vision.backbones.network import pool, stack
from graticule_vision.context import Context
from graticule_vision.devices import best_device
from graticule_vision.images.data_bar import find_field
from graticule_vision.images.decoding import read_picture
from graticule_vision.methods import METHODS
from graticule_vision.model_folder import read_manifest
from graticule_vision.samples import Sample
from tests.benchmarks.micrographs import table


class Bare:
    """Reads files as the site does, and predicts."""

    def __init__(self, folder):
        self.folder, self.manifest = folder, read_manifest(folder)
        self.predictor = METHODS[self.manifest.method].implementation.load(folder)
        self.context = Context(folder, best_device())
        # As in the workers. OpenBLAS's idle threads would spin against PyTorch's.
        threadpool_limits(1, user_api="blas")

    def sample(self, source, master=None):
        pixels = read_picture(source).pixels
        crop = find_field(pixels) if self.manifest.kind.crops_data_bars else Box(0, 0, *pixels.shape[1::-1])
        return Sample("", crop, lambda: pixels, None, master and self.sample(master))

    def answers(self, samples):
        # `explain` goes past the feature cache.
        return getattr(self.predictor, "explain", self.predictor.predict)(samples, self.context)

    def scores(self, samples):
        return [each.answer.scores for each in self.answers(samples)]

    def run(self, sources, batch=16):
        for first in range(0, len(sources), batch):
            self.answers(list(map(self.sample, sources[first : first + batch])))


class Eager(Bare):
    """A `transfer` model's backbone and head in plain float32, with no heat map and no review."""

    def __init__(self, folder):
        super().__init__(folder)
        self.network = self.predictor.extractor.build().to(self.context.device)

    @torch.inference_mode()
    def scores(self, samples):
        maps = self.network(stack(list(map(self.predictor.extractor.resized, samples))))
        return torch.from_numpy(self.predictor.head.logits(pool(maps).cpu().numpy())).softmax(1).tolist()


@contextmanager
def bare_model(api, model):
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(io.BytesIO(api.http.get(f"/models/{model}/download").content)).extractall(folder)
        yield Bare(Path(folder))


def distinct_micrographs(data, count, start=0):
    """JPEG files that no cache has seen: the micrographs in turn, each shifted sideways by another amount."""
    rows = table(data)
    for number in range(start, start + count):
        pixels = read_picture(data / "micrographs" / rows[number % len(rows)]["file"]).pixels
        yield cv2.imencode(".jpg", np.roll(pixels, 1 + number // len(rows), 1))[1].tobytes()

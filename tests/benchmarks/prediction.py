"""Prediction through REST, beside the same network with nothing around it."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch

from graticule_vision.backbones.catalogue import BACKBONES
from graticule_vision.backbones.network import Network, stack
from graticule_vision.backbones.weights import trimmed_weights
from graticule_vision.devices import best_device, fast_dtype
from tests.benchmarks.micrographs import new_site, table, trained, upload
from tests.benchmarks.timing import timed

SINGLE, CONCURRENT = 40, 160


def bare_seconds(preprocessing):
    """Seconds an image: one at a time, and at the best batch size."""
    backbone, width, height = BACKBONES[preprocessing["backbone"]], preprocessing["width"], preprocessing["height"]
    with tempfile.TemporaryDirectory() as folder:
        network = Network(backbone, trimmed_weights(backbone, Path(folder)), width, height)
    network.on(best_device(), fast_dtype(best_device()))
    field = np.random.default_rng(0).integers(0, 256, (height, width), np.uint8)

    @torch.inference_mode()
    def run(size):
        network(stack([field] * size))[-1].cpu()

    by_size = [median(timed(run, size)[0] for _ in range(max(3, 24 // size))) / size for size in (1, 2, 4, 16)]
    return by_size[0], min(by_size)


def measure(data):
    rows = table(data)
    files = [data / "micrographs" / row["file"] for row in rows]
    for backbone in ("vgg16", "dinov2-small"):
        with new_site() as (_, api):
            model, report = trained(api, upload(api, data, rows[::4]), backbone)
            predict = partial(api.predict, model)
            predict(files[-1])
            single = median(timed(predict, file)[0] for file in files[:SINGLE])
            with ThreadPoolExecutor(16) as pool:
                seconds, _ = timed(lambda: list(pool.map(predict, files[SINGLE : SINGLE + CONCURRENT])))  # noqa: B023
        alone, batched = bare_seconds(report["training"]["fitted"]["preprocessing"])
        yield {
            "Backbone": backbone,
            "One client, median": f"{single * 1000:.0f} ms",
            "Bare network": f"{alone * 1000:.0f} ms",
            "16 clients": f"{CONCURRENT / seconds:.1f} images/s",
            "Bare network, best batch": f"{1 / batched:.1f} images/s",
            "Share of bare": f"{batched * CONCURRENT / seconds:.2f}",
        }

"""Classification through REST, beside its model in a bare loop and beside two other servers.

A shared machine's speed drifts, so each rival takes turns with the embedded site, and only their ratio counts.
"""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from statistics import mean, median

import timm
import torch

from graticule_vision.prefetch import CORES
from tests.benchmarks.bare import bare_model, distinct_micrographs
from tests.benchmarks.clients import Target, take
from tests.benchmarks.micrographs import new_site, table, trained, upload
from tests.benchmarks.timing import PeakMemory, timed
from tests.support.services import ROOT, eventually, free_ports, running_services

CLIENTS, SINGLE, SINGLE_BESIDE_BARE = 16, 9, 41
AT_ONCE = {"vgg16": 64, "dinov2-small": 32}
# One process with all cores, or one for each core. The better counts, for each figure.
PEER_SETTINGS = {"LitServe": [(1, 8), (CORES, 1)], "FastAPI": [(1, 1), (CORES, 1)]}


@dataclass(frozen=True)
class Paused:
    """A peer runs only during its turn, because an idle LitServe keeps a core busy."""

    target: Target
    group: int

    def run(self, images, clients):
        os.killpg(self.group, signal.SIGCONT)
        found = self.target.run(images, clients)
        os.killpg(self.group, signal.SIGSTOP)
        return found


@contextmanager
def peer(image, **order):
    (port,) = free_ports(1)
    environment = os.environ | {"PEER": json.dumps(order | {"port": port})}
    command = [sys.executable, "-m", "tests.benchmarks.peers"]
    process = subprocess.Popen(command, env=environment, cwd=ROOT, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        target = Target(f"http://127.0.0.1:{port}/predict")
        eventually(lambda: target.run([image], 1), 120)
        yield Paused(target, process.pid)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@dataclass(frozen=True)
class Loop:
    """Work in this process, measured as a server is."""

    work: object

    def run(self, images, clients):
        spent, _ = timed(self.work, images)
        return len(images) / spent, spent


@dataclass(frozen=True)
class Duel:
    rates: list[tuple[float, float]]
    """Images a second: the rival's, and ours beside it."""
    alone: tuple[float, float]
    """One client's median seconds, likewise."""

    @classmethod
    def of(cls, ours, images, count, rival, single=SINGLE):
        rival.run(take(images, CLIENTS // 2), CLIENTS)
        first, *theirs, last = (each.run(take(images, count), CLIENTS)[0] for each in (ours, rival, rival, ours))
        singles = [[each.run(take(images, 1), 1)[1] for each in (rival, ours)] for _ in range(single)]
        return cls(list(zip(theirs, (first, last), strict=True)), tuple(map(median, zip(*singles, strict=True))))

    @property
    def leads(self):
        return sorted(ours / theirs for theirs, ours in self.rates)


def row(backbone, name, duels, megabytes=None):
    loaded, alone = (
        min(duels, key=lambda each: mean(each.leads)),
        min(duels, key=lambda each: each.alone[0] - each.alone[1]),
    )
    theirs, ours = map(mean, zip(*loaded.rates, strict=True))
    return {
        "Backbone": backbone,
        "Rival": name,
        "Its images/s": f"{theirs:.1f}",
        "Graticule's": f"{ours:.1f}",
        "Graticule is": f"{mean(loaded.leads):.2f} times that ({loaded.leads[0]:.2f}–{loaded.leads[-1]:.2f})",
        "Its p50": f"{alone.alone[0] * 1000:.0f} ms",
        "Graticule's p50": f"{alone.alone[1] * 1000:.0f} ms",
        "Largest process": f"{megabytes:,} MB" if megabytes else "",
    }


def peer_duels(duel, folder, image):
    for server, settings in PEER_SETTINGS.items():
        for eager in (True, False):
            duels = []
            for workers, batch in settings:
                order = {"server": server, "eager": eager, "workers": workers, "batch": batch}
                with peer(image, folder=str(folder), threads=CORES // workers, **order) as target:
                    duels.append(duel(target))
            yield f"{server}, {'eager' if eager else 'our model'}", duels


def eager_vgg16():
    features = timm.create_model("vgg16").features.eval().to(memory_format=torch.channels_last)
    batch = torch.rand(16, 224, 224, 3).permute(0, 3, 1, 2)

    @torch.inference_mode()
    def work(images):
        for first in range(0, len(images), len(batch)):
            features(batch[: len(images) - first])

    return Loop(work)


def served_model(site, api, data, backbone, images):
    model, _ = trained(api, upload(api, data, table(data)[::8]), backbone)
    target = Target(f"{site.url}/api/v1/models/{model}/predict", {"authorization": api.http.headers["authorization"]})
    target.run(take(images, CLIENTS), CLIENTS)
    return model, target


def measure(data):
    images = distinct_micrographs(data, 100_000)
    for backbone, count in AT_ONCE.items():
        with new_site() as (site, api):
            model, ours = served_model(site, api, data, backbone, images)
            duel = partial(Duel.of, ours, images, count)
            with bare_model(api, model) as bare:
                with PeakMemory(site, idle=("train",)) as peak:
                    duels = [duel(Loop(bare.run), SINGLE_BESIDE_BARE)]
                yield row(backbone, "Our model in a bare loop", duels, peak.megabytes)
                for name, duels in peer_duels(duel, bare.folder, next(images)):
                    yield row(backbone, name, duels)
            if backbone == "vgg16":
                yield row(backbone, "Eager VGG16 features in a bare loop", [duel(eager_vgg16())])
            with running_services() as services, new_site(services.new_site()) as cluster:
                yield row(backbone, "A cluster", [duel(served_model(*cluster, data, backbone, images)[1])])

"""Training from request to report, beside the paper's recipe on the same splits."""

from statistics import mean

import numpy as np
import timm
import torch

from graticule_vision.images.data_bar import find_field
from graticule_vision.images.decoding import read_picture
from graticule_vision.images.previews import resize
from tests.benchmarks.micrographs import SEEDS, new_site, table, trained, upload
from tests.benchmarks.timing import timed

EPOCHS, TIMED_EPOCHS, BATCH = 10, 2, 32


def paper_features(data, rows):
    """Seconds for all epochs, and the features. The baseline gets channels-last, and its decoding is not timed."""
    fields = []
    for row in rows:
        pixels = read_picture(data / "micrographs" / row["file"]).pixels
        x0, y0, x1, y1 = find_field(pixels)
        fields.append(np.broadcast_to(np.atleast_3d(resize(pixels[y0:y1, x0:x1], 224, 224)), (224, 224, 3)))
    model = timm.create_model("vgg16.tv_in1k", pretrained=True)
    network = model.features.eval().to(memory_format=torch.channels_last)
    mean_, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    images = ((torch.from_numpy(np.stack(fields)) / 255 - mean_) / std).permute(0, 3, 1, 2)

    @torch.no_grad()
    def epoch():
        return torch.cat([network(batch).flatten(1) for batch in images.split(BATCH)])

    seconds, features = zip(*(timed(epoch) for _ in range(TIMED_EPOCHS)), strict=True)
    return mean(seconds) * EPOCHS, features[0]


def paper_accuracy(features, rows, split, seed):
    torch.manual_seed(seed)
    classes, labels = np.unique([row["label"] for row in rows], return_inverse=True)
    labels = torch.from_numpy(labels)
    train, test = (
        torch.tensor([n for n, row in enumerate(rows) if row["file"] in split[key]]) for key in ("train", "test")
    )
    dense = torch.nn.Linear(features.shape[1], len(classes))
    optimiser = torch.optim.Adam(dense.parameters())
    for _ in range(EPOCHS):
        for batch in train[torch.randperm(len(train))].split(BATCH):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(dense(features[batch]), labels[batch]).backward()
            optimiser.step()
    return (dense(features[test]).argmax(1) == labels[test]).float().mean().item()


def measure(data):
    rows = table(data)
    relabelled = [row | {"label": rows[n + 7]["label"]} if n % 100 == 0 else row for n, row in enumerate(rows[:-7])]
    paper_seconds, features = paper_features(data, rows)
    results = []
    for backbone in ("vgg16", "dinov2-small"):
        with new_site() as (_, api):
            dataset = upload(api, data, rows)
            cold, _ = timed(trained, api, dataset, backbone)
            warm, _ = timed(trained, api, upload(api, data, relabelled + rows[-7:]), backbone)
            reports = [trained(api, dataset, backbone, seed=seed)[1] for seed in SEEDS]
        accuracy = f"{mean(report['metrics']['accuracy'] for report in reports):.3f}"
        results += [
            (f"{backbone}, cold", cold, f"{paper_seconds / cold:.1f} times as fast as the paper's", accuracy),
            (f"{backbone}, second upload", warm, f"{warm / cold:.1%} of cold", ""),
        ]
    accuracy = mean(paper_accuracy(features, rows, report["split"], seed) for seed, report in enumerate(reports))
    results.insert(
        0, (f"The paper's recipe ({TIMED_EPOCHS} epochs, scaled to {EPOCHS})", paper_seconds, "", f"{accuracy:.3f}")
    )
    for name, seconds, ratio, accuracy in results:
        yield {"Training": name, "Seconds": f"{seconds:.1f}", "Ratio": ratio, "Accuracy, 7 classes": accuracy}

"""The contract of every method, and the report that the kind writes for it."""

from dataclasses import replace

import huggingface_hub
import numpy as np
import pydantic
import pytest
import torch

from graticule_domain.errors import Refusal
from graticule_domain.geometry import Box
from graticule_domain.splits import SplitRequest, Subset
from graticule_vision.context import Cancelled, Context
from graticule_vision.images.synthetic import draw_field
from graticule_vision.kinds.classification.training import Order, train_model
from graticule_vision.methods import METHODS
from graticule_vision.samples import Example, Sample

QUICK = {"resolution": 112}
VARIANTS = [
    ("transfer", QUICK),
    *(("transfer", QUICK | {"backbone": name}) for name in ("vgg16", "resnet50", "convnext-tiny")),
    ("transfer", {"recipe": "paper"}),
    *(
        ("transfer", {"resolution": 96, "backbone": name, "fine_tune_blocks": 1, "epochs": 1})
        for name in ("dinov2-small", "resnet50")
    ),
]
DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


def sample(texture, seed):
    pixels = draw_field(texture, seed)
    return Sample(f"{texture}{seed}", Box(0, 0, 320, 240), lambda: pixels)


DATA = [
    Example(f"{texture}{seed}", sample(texture, seed), texture, f"{texture}{seed % 4}")
    for texture, count in (("lamellar", 12), ("network", 8))
    for seed in range(count)
]


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    return Context(tmp_path_factory.mktemp("weights"))


def train(context, folder, data=DATA, method="transfer", params=QUICK, **split):
    return train_model(Order(METHODS[method], params, SplitRequest(**split), "dataset", 1, {}), data, context, folder)


def test_every_method_is_under_the_contract():
    assert {name for name, _ in VARIANTS} == set(METHODS)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("name", "params"), VARIANTS, ids=str)
def test_a_method_trains_saves_loads_and_predicts(context, tmp_path, name, params, device):
    progress = []
    watched = replace(context, device=device, progress=lambda done, step: progress.append(done))
    trained = train(watched, tmp_path, method=name, params=params)
    assert np.diff([0, *progress, 1]).min() > -1e-9
    assert {path.suffix for path in tmp_path.iterdir()} <= {".json", ".safetensors", ".onnx", ".png", ".jpg"}

    loaded = METHODS[name].implementation.load(tmp_path)
    bare = Context(tmp_path / "no weights here", device)
    tested = [DATA[row] for row in trained.answers]
    explained = loaded.explain([each.sample for each in tested], bare)
    for example, before, after in zip(tested, trained.answers.values(), explained, strict=True):
        assert after.answer.label == before.label == example.label
        assert after.answer.scores == pytest.approx(before.scores, abs=0.02)
        assert np.isfinite(after.heat).all()
    for odd in (np.zeros((1, 1), np.uint8), np.full((3, 900, 3), (255, 0, 0), np.uint8)):
        whole = Sample(str(odd.shape), Box(0, 0, odd.shape[1], odd.shape[0]), odd.copy)
        assert loaded.predict([whole], bare)[0].needs_review


@pytest.mark.parametrize("name", METHODS)
def test_a_method_can_be_cancelled_and_refuses_bad_input(context, tmp_path, name):
    def cancel(done, step):
        if done > 0:
            raise Cancelled

    with pytest.raises(Cancelled):
        train(replace(context, progress=cancel), tmp_path, method=name)
    with pytest.raises(pydantic.ValidationError):
        train(context, tmp_path, method=name, params={"no_such_parameter": 1})
    with pytest.raises(Refusal, match="one class"):
        train(context, tmp_path, DATA[:12], method=name)
    assert not list(tmp_path.iterdir())


def test_fine_tuning_changes_the_backbone(context, tmp_path):
    digests = {
        train(context, tmp_path, DATA[9:15], params=QUICK | more).manifest.fitted["preprocessing"]["backbone_digest"]
        for more in ({}, {"fine_tune_blocks": 1, "epochs": 1})
    }
    assert len(digests) == 2


def test_test_images_have_no_influence_on_the_model(context, tmp_path):
    heads = set()
    for texture in ("lamellar", "globular"):
        held_out = [Example("new", sample(texture, 100 + seed), "network", subset=Subset.TEST) for seed in range(3)]
        manifest = train(context, tmp_path, DATA + held_out).manifest
        heads.add(((tmp_path / "head.safetensors").read_bytes(), str(manifest.fitted)))
    assert len(heads) == 1


def test_the_first_sentence_says_when_the_score_is_optimistic(context, tmp_path):
    assert train(context, tmp_path).report.summary.endswith("from specimens it had not seen.")
    assert "optimistic because the model was trained on" in train(context, tmp_path, by="random").report.summary
    unknown = [replace(each, specimen="") for each in DATA]
    assert "optimistic because all of them have no known specimen" in train(context, tmp_path, unknown).report.summary


def test_a_class_that_cannot_be_tested_is_named(context, tmp_path):
    rare = [Example("rare", sample("globular", seed), "globular", "G") for seed in range(3)]
    notes = " ".join(train(context, tmp_path, DATA + rare).report.notes)
    assert "globular was not tested" in notes
    assert "single specimen of: globular" in notes


def test_review_works_without_a_test_set(context, tmp_path):
    trained = train(context, tmp_path, test=0)
    assert trained.report.metrics.accuracy is None
    model = METHODS["transfer"].implementation.load(tmp_path)
    own, foreign = (
        model.predict([sample(name, seed) for seed in range(50, 60)], context) for name in ("lamellar", "globular")
    )
    assert sum(answer.needs_review for answer in own) <= 2
    assert all(answer.needs_review for answer in foreign)


def test_a_model_of_two_images_stands_by_nothing(context, tmp_path):
    train(context, tmp_path, [DATA[0], DATA[-1]])
    (answer,) = METHODS["transfer"].implementation.load(tmp_path).predict([DATA[0].sample], context)
    assert "too few training images" in answer.reasons[0]


def test_missing_weights_say_which_file_to_put_where_and_that_file_is_used(tmp_path, monkeypatch):
    cached = huggingface_hub.hf_hub_download("timm/resnet50.a1_in1k", "model.safetensors")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    wanted, params = tmp_path / "resnet50.a1_in1k.safetensors", QUICK | {"backbone": "resnet50"}
    with pytest.raises(Refusal, match=f"resnet50.a1_in1k/resolve/main/model.safetensors .* as {wanted}"):
        train(Context(tmp_path), tmp_path, params=params)
    wanted.symlink_to(cached)
    assert train(Context(tmp_path), tmp_path, params=params).report.metrics.accuracy == 1

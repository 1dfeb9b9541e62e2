from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from graticule_domain.defects import ScanRules, sift
from graticule_domain.errors import Refusal
from graticule_domain.geometry import Box
from graticule_domain.results import Defect, ScanAnswer
from graticule_domain.splits import SplitRequest, Subset
from graticule_vision.context import Context
from graticule_vision.kinds.splitting import classes_in, split
from graticule_vision.kinds.training import Order, train_model
from graticule_vision.methods import METHODS
from graticule_vision.samples import Example
from tests.support.cylinders import artwork, pair, pair_example, pair_sample, scan_of
from tests.support.particles import sample_of

CONTEXT = Context(Path())
MASTER, SCAN, *_ = pair(40)


def train(folder, method, data, steps):
    report = train_model(
        Order(METHODS[method], {"steps": steps}, SplitRequest(), "dataset", 1, {}), data, Context(Path()), folder
    ).report
    return report, METHODS[method].implementation.load(folder)


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    good = [pair_example(seed, 0, objects=None, confirmed=False) for seed in range(9)]
    tested = [pair_example(seed, 6, subset=Subset.TEST) for seed in range(20, 30)]
    return train(tmp_path_factory.mktemp("dense"), "dense-diff", good + tested, 600)


@pytest.fixture(scope="module")
def untaught(tmp_path_factory):
    return train(tmp_path_factory.mktemp("dense"), "dense-diff", [pair_example(seed, 6) for seed in range(5)], 1)


@pytest.fixture(scope="module")
def trusted(untaught):
    """It sees no defect, and may pass a scan all the same. So nothing but a scan's own fault can hold it back."""
    model = replace(untaught[1], is_blind=False)
    assert judged(model, SCAN).verdict == "pass"
    return model


def judged(model, scan, master=MASTER):
    return sift(model.predict([pair_sample(scan, master)], CONTEXT)[0], ScanRules())


@pytest.mark.long
def test_dense_diff_learns_from_good_pairs_alone(unlabelled):
    report, model = unlabelled
    assert (report.metrics.recall > 0.75, report.metrics.precision > 0.75, report.metrics.false_pass_rate) == (
        True,
        True,
        0,
    )
    assert "only generated defects" in " ".join(report.notes)
    assert np.diff([each.missed_share for each in report.working_points]).min() >= 0
    assert [judged(model, scan, master).verdict for master, scan, *_ in map(pair, range(40, 48))].count("pass") >= 6


def test_a_model_that_misses_its_validation_defects_fails_scans_but_passes_none(untaught):
    report, model = untaught
    assert (report.metrics.false_pass_rate, "cannot pass a scan" in " ".join(report.notes)) == (0, True)
    assert "cannot pass a scan" in judged(model, SCAN).reasons[0]
    blotted = cv2.circle(MASTER.copy(), (380, 300), 45, 255 * int(MASTER[260:340, 340:420].mean() < 128), -1)
    assert judged(model, scan_of(blotted, 40)[0]).verdict == "fail"


def painted(pixels, rows, level):
    pixels = pixels.copy()
    pixels[rows] = level
    return pixels


@pytest.mark.parametrize(
    ("scan", "cause"),
    [
        (pair(41)[1], "wrong master"),
        (SCAN[:, ::-1], "mirrored"),
        (SCAN[:480], "does not cover"),
        (SCAN[:, :690], "does not cover"),
        (SCAN[:500, :600], "does not cover"),
        (painted(SCAN, slice(560, None), 0), "partial"),
        (painted(SCAN, slice(400, None), 190), "partial"),
        ((190 + (SCAN - 190.0) * np.linspace(1.3, 0.2, 640).clip(0, 1)[:, None]).astype(np.uint8), "less contrast"),
        (np.random.default_rng(0).normal(180, 4, SCAN.shape).astype(np.uint8), "blank"),
        (0 * SCAN, "blank"),
        (MASTER, "copy of the master"),
        (np.roll(~MASTER, 200, 0), "copy of the master"),
        (cv2.imdecode(cv2.imencode(".jpg", MASTER)[1], 0), "copy of the master"),
        (cv2.GaussianBlur(SCAN, (0, 0), 2.2), "blurred"),
        (SCAN[:20], "at least"),
        (np.hstack([SCAN, pair(41)[1][:, :200]]), "more than the master"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_scan_that_was_not_wholly_examined_asks_for_review(trusted, scan, cause):
    sifted = judged(trusted, scan)
    assert sifted.verdict == "review"
    assert cause in " ".join(sifted.reasons)


def test_a_score_that_is_no_number_asks_for_review(untaught):
    spotter = type(untaught[1].spotter)(["a"], type(untaught[1].spotter.network)(1), 0)
    torch.nn.init.constant_(spotter.network.head[1].bias, torch.nan)
    assert "could not be examined" in judged(replace(untaught[1], spotter=spotter), SCAN).reasons[0]


@pytest.mark.long
def test_defects_on_seams_are_reported_once_and_huge_ones_do_not_pass(unlabelled):
    master = artwork(3, 2560, 2304)
    places = [(700, 2048 + 100), (2304, 900), (1500, 100)]
    for x, y in places:
        master[y - 60 : y + 60, x - 60 : x + 60] = 255
    damaged = master.copy()
    for place in places:
        cv2.circle(damaged, place, 7, 0, -1)
    still = {"shift": (0, 100), "turn": 0, "stretch": 0, "drift": np.tile([0, 1, 0], (4, 1))}
    found = judged(unlabelled[1], scan_of(damaged, 3, **still)[0], master).objects
    assert [
        sum(Box(*each.master_box).within(Box(x, y, x, y).grown(40)).area > 0 for each in found) for x, y in places
    ] == [1, 1, 1]

    for draw in (
        lambda each: cv2.line(each, (60, 0), (700, 640), 0, 2),
        lambda each: cv2.circle(each, (380, 300), 45, 0, -1),
    ):
        found = judged(unlabelled[1], scan_of(draw(MASTER.copy()), 40)[0]).objects
        assert max(max(Box(*each.box).width, Box(*each.box).height) for each in found) > 70


def test_patch_cnn_learns_from_ready_cut_patches_and_shows_the_papers_three_views(tmp_path):
    random, data = np.random.default_rng(0), []
    for number in range(80):
        patch = random.normal(128, 5, (100, 100)).astype(np.uint8)
        if number % 2:
            cv2.circle(patch, random.integers(10, 90, 2), 4, int(random.choice([30, 225])), -1)
        data.append(Example(str(number), sample_of(patch), "defect" if number % 2 else "ok"))
    report, model = train(tmp_path, "patch-cnn", data, 40)
    assert report.metrics.patch_accuracy == report.metrics.f_score == 1
    assert {each.name for each in report.figures} == {
        f"view-{name}.png" for name in ("heat-maps", "filters", "activations")
    }
    assert judged(model, scan_of(cv2.circle(MASTER.copy(), (20, 300), 5, 0, -1), 40)[0]).verdict == "fail"
    with pytest.raises(Refusal, match="lack one of them"):
        train(tmp_path, "patch-cnn", data[::2], 1)


def test_training_and_test_never_share_a_master():
    masters = [sample_of(np.full((2, 2), number % 5, np.uint8)) for number in range(20)]
    data = [
        Example(str(number), replace(sample_of(np.full((3, 3), number, np.uint8)), master=master), objects=())
        for number, master in enumerate(masters)
    ]
    own = [replace(data[0], subset=Subset.TEST), *data[1:]]
    for subsets in (
        split(data, SplitRequest(by="random"), classes_in).subsets,
        split(own, SplitRequest(), classes_in).subsets,
    ):
        sides = [{row % 5 for row, each in enumerate(subsets) if each == side} for side in (Subset.TRAIN, Subset.TEST)]
        assert (len(sides[0]), len(sides[1]), sides[0] & sides[1]) == (4, 1, set())


def test_a_spot_just_under_the_working_point_asks_for_review_unless_the_scan_fails_anyway(untaught):
    registration = untaught[1].predict([pair_sample(SCAN, MASTER)], CONTEXT)[0].registration

    def verdict(*scores):
        spots = [Defect(id=1, label="a", score=each, box=(0, 0, 5, 5), master_box=(0, 0, 5, 5)) for each in scores]
        return sift(ScanAnswer(candidates=spots, registration=registration), ScanRules()).verdict

    assert [verdict(0.3), verdict(0.4), verdict(0.6), verdict(0.6, 0.4)] == ["pass", "review", "fail", "fail"]
    assert sift(ScanAnswer(left_out=0.4, registration=registration), ScanRules()).verdict == "review"
    halved = Defect(id=1, label="a", score=1, box=(0, 0, 9, 18), master_box=(0, 0, 9, 36))
    assert sift(ScanAnswer(candidates=[halved], registration=registration), ScanRules(min_size_px=25)).verdict == "fail"
    assert sift(ScanAnswer(), ScanRules()).verdict == "review"

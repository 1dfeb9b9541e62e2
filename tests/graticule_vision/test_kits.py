from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from graticule_domain.errors import Refusal
from graticule_domain.geometry import Box
from graticule_domain.recipes import Recipe
from graticule_domain.results import Found
from graticule_domain.splits import SplitRequest, Subset
from graticule_domain.verdicts import count_kit
from graticule_vision.context import Context
from graticule_vision.kinds.kit.answers import Sighting, fit_thresholds, kit_answer
from graticule_vision.kinds.kit.data import Kit
from graticule_vision.kinds.training import Order, train_model
from graticule_vision.methods import METHODS
from graticule_vision.methods.os2d_plus.portraits import Describer
from graticule_vision.one_shot import cutouts
from graticule_vision.one_shot.finder import Finder
from graticule_vision.one_shot.frames import frame_of, then
from graticule_vision.one_shot.losses import Target
from graticule_vision.one_shot.network import Network, affines
from graticule_vision.one_shot.patches import PatchReader
from graticule_vision.one_shot.strangers import _is_surroundings
from graticule_vision.one_shot.views import View
from graticule_vision.samples import Example
from tests.support.kits import kit_of, kit_photo, name_of, photo
from tests.support.particles import sample_of

TWIN = (1, 0.65)
PARTS = [0, 1, TWIN, 2]
ONE_OF_EACH = dict.fromkeys(map(name_of, PARTS), 1)


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    return Context(tmp_path_factory.mktemp("weights"))


def train(context, folder, method, kit, photos=(), **params):
    tested = [replace(each, subset=Subset.TEST) for each in photos]
    trained = train_model(
        Order(METHODS[method], params, SplitRequest(), "dataset", 1, {}, kit), tested, context, folder
    )
    return trained.report, METHODS[method].implementation.load(folder)


@pytest.fixture(scope="module")
def plus(context, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plus")
    photos = [kit_photo([*PARTS, 0], seed) for seed in range(6)]
    return *train(context, folder, "os2d-plus", kit_of(PARTS), photos, steps=400), folder


@pytest.fixture(scope="module", params=[pytest.param("os2d-plus", marks=pytest.mark.long), "pimg"])
def model(request, context, tmp_path_factory):
    if request.param == "os2d-plus":
        return request.getfixturevalue("plus")[1]
    return train(context, tmp_path_factory.mktemp("pimg"), "pimg", kit_of(PARTS))[1]


def judged(model, pixels):
    (answer,) = model.predict([sample_of(pixels)], Context(Path()))
    return count_kit(answer, ONE_OF_EACH), " ".join(answer.reasons)


@pytest.mark.long
def test_os2d_plus_finds_parts_at_any_angle_and_tells_twins_apart_by_size(plus):
    report = plus[0]
    assert report.metrics.map50 > 0.9
    assert report.metrics.mean_iou > 0.8
    assert report.metrics.false_pass_rate == 0
    assert [each for each in report.warnings if f"part 1 and part {TWIN} look alike. Only their size" in each]


def test_the_verdict_follows_the_counts(model):
    assert [judged(model, photo(PARTS, seed)[0])[0].verdict for seed in range(20, 25)].count("pass") >= 4
    count, _ = judged(model, photo([0, 0, 1, 2], 30)[0])
    assert (count.missing, count.excess) == ({name_of(TWIN): 1}, {"part 0": 1})
    count, _ = judged(model, photo([], 31)[0])
    assert (count.verdict, count.missing) == ("fail", ONE_OF_EACH)


def test_the_same_view_at_another_resolution_counts_the_same(model):
    assert judged(model, cv2.resize(photo(PARTS, 20)[0], None, fx=2.5, fy=2.5))[0].counts == ONE_OF_EACH


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (cv2.GaussianBlur(photo(PARTS, 20)[0], (0, 0), 4), "blurred"),
        (photo(PARTS, 20)[0] // 5, "darker"),
        (cv2.drawMarker(photo(PARTS, 22)[0], (320, 240), (0, 0, 0), cv2.MARKER_STAR, 90, 7), "no part of the"),
        (photo(PARTS, 20, zoom=0.68)[0], ""),
        (photo(PARTS, 20, zoom=1.45)[0], ""),
    ],
    ids=["blurred", "dark", "stranger", "far", "near"],
)
def test_a_doubtful_photo_asks_for_review(model, pixels, cause):
    count, reasons = judged(model, pixels)
    assert count.verdict == "review"
    assert cause in reasons


def test_an_unknown_object_of_nearly_a_parts_colour_does_not_stand_in_for_it(model):
    assert "pass" not in [judged(model, photo([0, 1, 6, 2], seed)[0])[0].verdict for seed in (22, 23)]


def test_only_what_reaches_a_corner_is_taken_for_the_surroundings():
    in_corners = [Box(0, 0, 4, 3), Box(25, 0, 32, 24), Box(0, 19, 1, 23)]
    elsewhere = [Box(0, 10, 2, 13), Box(8, 20, 24, 24), Box(0, 1, 4, 6), Box(1, 1, 3, 3)]
    assert [each for each in in_corners + elsewhere if _is_surroundings(each, 32, 24)] == in_corners


@pytest.mark.long
def test_a_plain_board_is_not_searched_for_strangers_but_a_faint_object_on_it_is(plus, monkeypatch):
    searched, read = [], PatchReader.read
    monkeypatch.setattr(PatchReader, "read", lambda *given: searched.append(True) or read(*given))
    pixels = photo([], 20)[0]
    judged(plus[1], pixels)
    assert not searched
    pixels[200:260, 300:360] += 8
    judged(plus[1], pixels)
    assert searched


@pytest.mark.long
def test_among_allowed_clutter_a_part_that_the_matching_misses_asks_for_review(plus, monkeypatch):
    recipe = plus[1].recipe.model_copy(update={"allow_clutter": True})
    looker = replace(plus[1].looker, finder=replace(plus[1].looker.finder, recipe=recipe))
    monkeypatch.setattr(Finder, "find", lambda *given: [])
    assert "looks like a part" in judged(replace(plus[1], recipe=recipe, looker=looker), photo(PARTS, 20)[0])[1]


@pytest.mark.long
def test_a_stray_object_in_a_references_photo_is_still_unknown(plus, context, tmp_path):
    pixels, (bar, _) = photo([0, 6], 7)
    parts = [{"name": "part 0", "quantity": 1, "references": [{"image": "a", "box": bar.box}]}]
    kit = Kit(Recipe(parts=parts), 1, {"a": sample_of(pixels)}, previous=plus[2])
    _, model = train(context, tmp_path, "os2d-plus", kit, keep_network=True)
    assert model.predict([sample_of(photo([0, 6], 8)[0])], context)[0].needs_review


@pytest.mark.long
def test_adding_a_part_does_no_work_for_the_others(plus, context, tmp_path, monkeypatch):
    cut, described = [], []
    masks, describe = cutouts._masks, Describer.describe
    monkeypatch.setattr(cutouts, "_masks", lambda sam, patches: cut.extend(patches) or masks(sam, patches))
    monkeypatch.setattr(Describer, "describe", lambda self, some: described.append(len(some)) or describe(self, some))
    kit = replace(kit_of([*PARTS, 3]), previous=plus[2])
    report, model = train(context, tmp_path, "os2d-plus", kit, keep_network=True)
    assert (len(cut), described.count(40)) == (2, 2)
    assert (tmp_path / "network.safetensors").read_bytes() == (plus[2] / "network.safetensors").read_bytes()
    assert report.summary.startswith("Untested")
    assert "part 3" in [each.label for each in model.predict([sample_of(photo([0, 3], 5)[0])], context)[0].objects]


@pytest.mark.long
def test_parts_share_a_pass_of_the_backbone_unless_they_set_their_own_view(plus, context, tmp_path, monkeypatch):
    kit = replace(kit_of(PARTS), previous=plus[2])
    parts = [
        kit.recipe.parts[0].model_copy(update={"aspect_ratio": 1.5, "resolution": 700, "threshold": 0.2}),
        *kit.recipe.parts[1:],
    ]
    _, own = train(
        context,
        tmp_path,
        "os2d-plus",
        replace(kit, recipe=kit.recipe.model_copy(update={"parts": parts})),
        keep_network=True,
    )
    sizes, see, (pixels, (bar, *_)) = [], Network.see, photo(PARTS, 20)
    monkeypatch.setattr(Network, "see", lambda self, images: sizes.append(images.shape[1:3]) or see(self, images))
    plus[1].predict([sample_of(pixels)], context)
    shared = len(sizes)
    (answer,) = own.predict([sample_of(pixels)], context)
    assert (shared, len(sizes)) == (2, 6)
    assert (round(525 * 1.5**0.5), round(700 / 1.5**0.5)) in sizes
    assert own.thresholds["part 0"] == 0.2
    assert next(each.box for each in answer.objects if each.label == "part 0") == pytest.approx(bar.box, abs=10)


@settings(derandomize=True, deadline=None)
@given(st.floats(0.3, 3), st.floats(1 / 4, 4), st.integers(60, 300), st.integers(60, 300), st.data())
def test_distortion_followed_by_correction_returns_the_original_box(zoom, aspect_ratio, width, height, data):
    x0, y0 = data.draw(st.integers(0, width - 30)), data.draw(st.integers(0, height - 30))
    box = Box(x0, y0, data.draw(st.integers(x0 + 30, width)), data.draw(st.integers(y0 + 30, height)))
    pixels, view = np.zeros((height, width), np.uint8), View(zoom, aspect_ratio)
    pixels[box.slices] = 255
    x, y, across, down = cv2.boundingRect((view.distort(pixels) > 127).view(np.uint8))
    correction = view.correction(width, height)
    corners = np.array([[x, y, 1], [x + across, y + down, 1]]) @ correction.T
    assert corners.ravel() == pytest.approx(box, abs=correction.max() + 0.01)


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 6.28), st.floats(1, 5))
def test_the_networks_shape_numbers_give_back_an_objects_moments(angle, stretch):
    mask = cv2.fillPoly(
        np.zeros((200, 200), np.uint8),
        [cv2.boxPoints(((100, 100), (120, 120 / stretch), np.degrees(angle))).astype(int)],
        (1,),
    )
    frame = frame_of(mask)
    shape = torch.from_numpy(Target(0, None, frame, None).shape)
    linear = affines(shape, torch.tensor([0.3, -2.0], dtype=torch.float64)).numpy()
    assert linear @ linear.T == pytest.approx(frame[:, :2] @ frame[:, :2].T, abs=0.5)
    assert then(np.eye(2, 3), frame) == pytest.approx(frame)


@pytest.mark.parametrize("board", [(45, 125, 70), (20, 20, 25)], ids=["green", "black"])
def test_pimg_learns_its_board_and_counts_generated_scenes(context, tmp_path, board):
    parts, random = [*range(7), (0, 0.6)], np.random.default_rng(0)
    photos = [kit_photo([parts[each] for each in random.integers(8, size=9)], seed, board=board) for seed in range(12)]
    report, _ = train(context, tmp_path, "pimg", kit_of(parts, board=board), photos)
    assert report.metrics.map50 >= 0.9
    assert report.metrics.false_pass_rate == 0


def test_pimg_refuses_a_part_of_the_boards_colour(context, tmp_path):
    kit = kit_of([0])
    blank = {name: sample_of(photo([], 0)[0]) for name in kit.pictures}
    with pytest.raises(Refusal, match="'part 0' has the colour of the board"):
        train(context, tmp_path, "pimg", replace(kit, pictures=blank))


def test_a_photo_that_a_reference_was_cut_from_is_not_tested_on(context, tmp_path):
    kit = kit_of([0])
    same = Example("same", next(iter(kit.pictures.values())), objects=())
    assert train(context, tmp_path, "pimg", kit, [same])[0].summary.startswith("Untested")


def test_scores_near_a_threshold_ask_for_review_and_labelled_photos_move_the_threshold():
    def found(*scores):
        return [Found(label="part 0", score=score, box=(place, 0, place + 1, 1)) for place, score in enumerate(scores)]

    def answer(*scores, unknown=(), allow_clutter=False, threshold=0.5):
        return kit_answer(Sighting(found(*scores), [], list(unknown)), {"part 0": threshold}, 0.5, 0.1, allow_clutter)

    assert [answer(0.9, score).needs_review for score in (0.3, 0.45, 0.55, 0.7)] == [False, True, True, False]
    assert [answer(unknown=[Box(0, 0, 9, 9)], allow_clutter=each).needs_review for each in (False, True)] == [
        True,
        False,
    ]
    assert answer(0.6, threshold=0.85).unknown
    empty = Example("", None, objects=())
    assert fit_thresholds(kit_of([0]).recipe, 0.5, [(empty, found(0.56, 0.57, 0.58))]) == {"part 0": 0.6}

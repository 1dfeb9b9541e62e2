"""Sizes, shapes and summaries against figures that are known from geometry."""

import re

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco_mask

from graticule_domain import pooling
from graticule_domain.geometry import Box
from graticule_domain.summaries import Rules, summarise
from graticule_domain.tallies import Tally
from graticule_vision.context import Context
from graticule_vision.formats.outlines import area_px2, decode_rle, ellipse, shape_of, to_region
from graticule_vision.measure.fields import Field, measured
from graticule_vision.measure.shapes import measure
from graticule_vision.methods.threshold.params import ThresholdParams
from graticule_vision.methods.threshold.training import train
from graticule_vision.regions import Region
from graticule_vision.samples import Example
from tests.support.particles import drawn, sample_of, scattered, shape, star
from tests.support.services import ROOT


def thresholded(pixels):
    context = Context(ROOT)
    return train([Example("", sample_of(pixels))], ThresholdParams(), context).predict([sample_of(pixels)], context)[0]


def answer_of(rings, width, height, label="graphite"):
    field = Field.of(sample_of(np.zeros((height, width), np.uint8)))
    regions = [inside for ring in rings if (inside := to_region(shape(ring, label)).within(field.box))]
    return measured(field, regions, [], True, "no")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("ground", "ink"), [(190, 40), (15, 230)])
def test_drawn_shapes_of_100_pixels_are_measured_within_two_percent(seed, ground, ink):
    random = np.random.default_rng(seed)
    (x, y), turn = random.uniform(0, 1, 2), random.uniform(0, np.pi)
    rings = [
        ellipse(100 + x, 150 + y, 50, 50),
        ellipse(300 + x, 150 + y, 100, 50, turn),
        star(520 + x, 150 + y, 56, 28, 5, turn),
        star(750 + x, 150 + y, 110, 45, 6, turn),
    ]
    found = sorted(thresholded(drawn(rings, 900, 300, ground, ink)).objects, key=lambda each: each.box)
    for ring, each in zip(rings, found, strict=True):
        points = np.array(ring).view(complex)
        widths = np.ptp((points[:, None] * np.exp(1j * np.linspace(0, np.pi, 3600))).real, axis=0)
        size = each.measurements
        assert size.area_px2 == pytest.approx(area_px2([[ring]]), rel=0.02)
        assert (size.feret_max_px, size.feret_min_px) == pytest.approx((widths.max(), widths.min()), rel=0.02)
        assert size.perimeter_px == pytest.approx(np.abs(points - np.roll(points, 1)).sum(), rel=0.05)
    disc, oval, pointed, _ = (each.measurements for each in found)
    assert (disc.roundness, disc.solidity, oval.roundness, oval.aspect_ratio) == pytest.approx((1, 1, 0.5, 2), rel=0.03)
    assert pointed.solidity == pytest.approx(0.618, rel=0.03)


def test_nodularity_matches_the_worked_example_in_the_docs():
    rings = [ellipse(x, 150, radius, radius) for x, radius in ((100, 50), (250, 50), (420, 75), (560, 8), (998, 50))]
    rings += [ellipse(150, 400, 100, 50, 0.3), ellipse(400, 400, 70, 50, 1), star(700, 400, 100, 50)]
    summary = summarise([Tally.of(thresholded(drawn(rings, 1000, 600)), 0.5)], Rules())
    example = (ROOT / "docs/measuring.md").read_text().partition("## A worked example")[2]
    by_area, by_count, per_mm2 = map(float, re.findall(r"= \*\*([\d.]+)", example)[:3])
    assert 100 * summary.nodularity_by_area == pytest.approx(by_area, abs=0.2)
    assert 100 * summary.nodularity_by_count == pytest.approx(by_count, abs=0.05)
    assert summary.nodule_count_per_mm2 == pytest.approx(per_mm2, abs=0.05)
    assert (summary.count, summary.border_count, summary.too_small_count) == (7, 1, 1)
    assert [(each.number, each.count) for each in summary.size_classes] == [(5, 4), (6, 2)]


@settings(derandomize=True, deadline=None)
@given(
    arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)),
    st.integers(0, 3),
    st.integers(0, 3),
    st.integers(0, 2),
)
def test_any_mask_has_cocos_run_lengths_and_sizes_that_survive_turning(mask, left, top, below):
    if region := Region.of(mask, left, top):
        whole = np.pad(mask, [(top, below), (left, 0)])
        counts = region.rle(whole.shape[1], whole.shape[0])
        assert counts == coco_mask.encode(np.asfortranarray(whole, np.uint8))["counts"].decode()
        again = decode_rle(counts, *whole.shape)
        assert (again.box, again.mask.tolist()) == (region.box, region.mask.tolist())
        size, turned = measure(region.mask), measure(np.ascontiguousarray(region.mask.T))
        assert size.model_dump() == pytest.approx(turned.model_dump(), abs=2e-3)
        assert 0 < size.feret_min_px <= size.feret_max_px


def test_a_suggested_outline_keeps_its_objects_area_with_few_corners():
    for ring in scattered(0, radii=(4, 40)):
        region = to_region(shape(ring))
        suggested = shape_of(region)
        assert to_region(suggested).area == pytest.approx(region.area, rel=0.04, abs=2)
        assert len(suggested.outline[0][0]) / 2 < 20 + max(region.mask.shape)


def test_the_border_biases_neither_count_nor_size():
    random, fields, side = np.random.default_rng(0), [], 200
    for _ in range(150):
        centres, radii = random.uniform(-50, side + 50, (40, 2)), random.uniform(3, 40, 40)
        rings = [ellipse(*centre, radius, radius) for centre, radius in zip(centres, radii, strict=True)]
        fields.append(Tally.of(answer_of(rings, side, side), 1))
    summary = summarise(fields, Rules(graphite_minimum_um=0))
    naive_median = np.median(np.concatenate([each.feret_px[~each.cut] for each in fields]))
    assert naive_median < 39
    assert summary.d50_um == pytest.approx(43, rel=0.04)
    assert summary.count_per_mm2 == pytest.approx(40 / 0.3**2, rel=0.03)


def test_fields_pool_by_their_objects_and_areas_whatever_their_scales():
    many = answer_of([ellipse(50 + 60 * place, 50, 20, 20) for place in range(9)], 600, 100)
    one = answer_of([ellipse(100, 100, 80, 20)], 200, 200)
    summary = pooling.pool([Tally.of(many, 1), Tally.of(one, 0.5)], Rules()).summary
    assert (summary.nodularity_by_count, summary.nodularity_by_area) == pytest.approx((0.9, 0.9), abs=0.002)
    assert summary.area_fraction == pytest.approx(10 * np.pi * 400 / 70_000, rel=0.01)
    assert summary.d50_um == pytest.approx(40, rel=0.01)
    assert summary.d50_px is None


def test_the_interval_is_students_over_fields_and_few_fields_are_named():
    fields = [Tally.of(answer_of(scattered(seed, 10 + 3 * seed), 320, 240), 1) for seed in range(6)]
    fractions = [each.covered_px2 / each.field_px2 for each in fields]
    wanted = scipy.stats.t.interval(0.95, 5, np.mean(fractions), scipy.stats.sem(fractions))
    assert pooling.pool(fields, Rules()).intervals["area_fraction"] == pytest.approx(wanted, rel=1e-3)
    assert pytest.approx(scipy.stats.t.ppf(0.975, range(1, 16)), abs=1e-3) == pooling._STUDENT_95
    alone = pooling.pool(fields[:1], Rules())
    assert not alone.intervals
    assert "too few" in alone.notes[0]


def test_pores_are_not_graphite_and_overlapping_objects_cover_their_area_once():
    field = Field.of(sample_of(np.zeros((100, 300), np.uint8)))
    shapes = [shape(ellipse(50, 50, 30, 30)), shape(ellipse(50, 50, 10, 10)), shape(ellipse(200, 50, 60, 10), "Pore")]
    summary = summarise([Tally.of(measured(field, list(map(to_region, shapes)), [], True, "no"), 1)], Rules())
    assert summary.nodularity_by_area == 1
    assert summary.area_fraction == pytest.approx(np.pi * 1500 / Box(0, 0, 300, 100).area, rel=0.01)


def test_outlined_pearlite_is_matrix_and_a_name_with_graphite_in_it_is_graphite():
    field = Field.of(sample_of(np.zeros((100, 300), np.uint8)))
    shapes = [shape(ellipse(50, 50, 30, 30), "graphite in pearlite"), shape(ellipse(200, 50, 60, 30), "Pearlite")]
    summary = summarise([Tally.of(measured(field, list(map(to_region, shapes)), [], True, "no"), 1)], Rules())
    assert (summary.count, summary.nodularity_by_area) == (1, 1)
    assert summary.pearlite_fraction == pytest.approx(2 * summary.graphite_fraction, rel=0.01)
    assert summary.graphite_fraction + summary.pearlite_fraction + summary.ferrite_fraction == pytest.approx(1)


def test_a_turned_or_mirrored_copy_is_the_same_field_and_another_spot_is_not():
    field, other = (drawn(scattered(seed), 320, 240) for seed in (1, 2))
    copies = [np.rot90(each, turns) for each in (field, field.T) for turns in range(4)]
    answers = [*map(thresholded, [*copies, other]), answer_of([], 320, 240)]
    assert pooling.same_fields(answers, list("abcdefghij")) == [list(range(8)), [8], [9]]

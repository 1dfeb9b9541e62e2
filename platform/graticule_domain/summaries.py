"""The numbers of one field, or of several taken together. docs/measuring.md defines each."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from graticule_domain.names import counted, percent
from graticule_domain.results import Segmentation
from graticule_domain.tallies import Tally, weighted_quantiles

SIZE_CLASS_LIMITS_UM = (1000, 500, 250, 120, 60, 30, 15)
"""The lower limits of classes 1 to 7; class 8 is below the last."""
_MOST_BARS = 24
_FEWEST_PX_FOR_SHAPE = 4
_SCALE_TOLERANCE = 1.25
_MOST_TOO_SMALL_SHARE = 0.1


class Rules(BaseModel, frozen=True, extra="forbid"):
    """A project's settings for measuring."""

    graphite_minimum_um: float = Field(10, ge=0, le=10_000, description="Cast iron: the least maximum Feret diameter.")
    roundness_limit: float = Field(0.6, gt=0, le=1, description="Cast iron: the least roundness of a nodule.")
    particle_minimum_um: float = Field(
        0, ge=0, le=1e6, description="Other materials: the least maximum Feret diameter."
    )


class Histogram(BaseModel, frozen=True):
    """Whole objects by equivalent diameter. Each bar includes its lower edge."""

    unit: str
    edges: list[float]
    counts: list[int]


class ClassSummary(BaseModel, frozen=True):
    count: int
    summarised: bool = Field(description="False for a class of a cast iron that is not graphite.")
    area_fraction: float
    d50_px: float | None
    d50_um: float | None


class SizeClass(BaseModel, frozen=True):
    number: int
    from_um: float
    count: int
    area_share: float


class Summary(BaseModel, frozen=True):
    """Shares are from 0 to 1. D10, D50 and D90 are by number, except where the name says volume."""

    rules: Rules
    cast_iron: bool
    etched: bool
    minimum_um: float | None = Field(description="The minimum size that was applied.")
    count: int
    border_count: int
    too_small_count: int
    field_area_px2: int
    field_area_mm2: float | None
    count_per_mm2: float | None
    area_fraction: float | None
    d10_px: float | None
    d50_px: float | None
    d90_px: float | None
    d10_um: float | None
    d50_um: float | None
    d90_um: float | None
    d10_volume_px: float | None
    d50_volume_px: float | None
    d90_volume_px: float | None
    d10_volume_um: float | None
    d50_volume_um: float | None
    d90_volume_um: float | None
    histogram: Histogram
    classes: dict[str, ClassSummary]
    nodularity_by_area: float | None = None
    nodularity_by_count: float | None = None
    nodule_count: int | None = None
    nodule_count_per_mm2: float | None = None
    size_classes: list[SizeClass] = []
    graphite_fraction: float | None = None
    ferrite_fraction: float | None = None
    pearlite_fraction: float | None = None
    pearlite_of_matrix: float | None = None


class _Objects:
    """The objects of fields that all have a scale or all lack one, in µm or else in pixels."""

    def __init__(self, fields: Sequence[Tally], rules: Rules) -> None:
        def column(of: Callable[[Tally], np.ndarray]) -> np.ndarray:
            return np.concatenate([of(field) for field in fields])

        self.fields, first = fields, fields[0]
        self.scaled = first.um_per_px is not None
        self.label, self.graphite = column(lambda each: each.label), column(lambda each: each.graphite)
        self.cut, self.share = column(lambda each: each.cut), column(lambda each: each.share)
        self.weight, self.roundness = column(lambda each: each.weight), column(lambda each: each.roundness)
        self.area = column(lambda each: each.area_px2 * each.unit**2)
        self.feret = column(lambda each: each.feret_px * each.unit)
        self.diameter = np.sqrt(4 / np.pi * self.area)
        minimum = rules.graphite_minimum_um if first.cast_iron else rules.particle_minimum_um
        self.minimum = minimum if self.scaled else None
        summarised = self.graphite | (not first.cast_iron)
        # The graphite's minimum must not hide a small carbide.
        self.large_enough = (self.feret >= (self.minimum or 0)) | ~summarised
        self.counted = self.large_enough & summarised
        self.whole = self.counted & ~self.cut
        self.field_area = sum(each.field_px2 * each.unit**2 for each in fields)

    def fraction(self, px2: Callable[[Tally], float]) -> float | None:
        return _ratio(sum(px2(each) * each.unit**2 for each in self.fields), self.field_area)

    def per_mm2(self, count: float) -> float | None:
        return _ratio(1e6 * count, self.field_area) if self.scaled else None

    def in_both_units(self, name: str, length: float | None) -> dict[str, float | None]:
        units = {each.unit for each in self.fields}
        pixels = length / units.pop() if length is not None and len(units) == 1 else None
        return {f"{name}_px": pixels, f"{name}_um": length if self.scaled else None}


def summarise(fields: Sequence[Tally], rules: Rules) -> Summary:
    """The fields are of one material, all etched or all not, and all with a scale or all without."""
    objects, first = _Objects(fields, rules), fields[0]
    diameters, weights = objects.diameter[objects.whole], objects.weight[objects.whole]
    sizes: dict[str, Any] = {}
    for basis, basis_weights in (("", weights), ("_volume", weights * diameters**3)):
        quantiles = weighted_quantiles(diameters, basis_weights, (0.1, 0.5, 0.9))
        for name, length in zip(("d10", "d50", "d90"), quantiles, strict=True):
            sizes |= objects.in_both_units(name + basis, length)
    return Summary(
        rules=rules,
        cast_iron=first.cast_iron,
        etched=first.pearlite_px2 is not None,
        minimum_um=objects.minimum,
        count=objects.counted.sum(),
        border_count=(objects.counted & objects.cut).sum(),
        too_small_count=(~objects.large_enough).sum(),
        field_area_px2=sum(each.field_px2 for each in fields),
        field_area_mm2=objects.field_area / 1e6 if objects.scaled else None,
        count_per_mm2=objects.per_mm2(objects.share[objects.counted].sum()),
        area_fraction=objects.fraction(lambda each: each.covered_px2),
        histogram=_histogram(diameters, "µm" if objects.scaled else "px"),
        classes={name: _class_summary(objects, objects.label == name) for name in sorted(set(objects.label))},
        **sizes,
        **(_cast_iron(objects, rules) if first.cast_iron else {}),
    )


def measuring_reasons(answer: Segmentation, um_per_px: float | None, summary: Summary) -> list[str]:
    """Why the numbers need review, whatever the model made of the image."""
    reasons, assumed = [], answer.assumed_um_per_px
    if answer.cast_iron and um_per_px is None:
        reasons.append("The image has no scale, so nodularity counts specks below its minimum size. Set the scale.")
    if answer.cast_iron and um_per_px and 0 < summary.rules.graphite_minimum_um < _FEWEST_PX_FOR_SHAPE * um_per_px:
        reasons.append(
            f"At {um_per_px:.3g} µm/px, graphite of the minimum size is under {_FEWEST_PX_FOR_SHAPE} pixels across, "
            "which is too few to show its shape. Check the scale, or use a higher magnification."
        )
    if answer.cast_iron and answer.objects and summary.nodularity_by_area is None:
        reasons.append(
            "No whole graphite particle reaches the minimum size, so there is no nodularity. Check the scale."
        )
    if (
        answer.cast_iron
        and summary.count
        and summary.too_small_count
        and (share := _too_small_share(answer, um_per_px, summary)) > _MOST_TOO_SMALL_SHARE
    ):
        reasons.append(
            f"Objects under the graphite's minimum size hold {share:.0%} of the objects' area, and are left out. "
            "Check the scale. If this is not cast iron, set the model's material to 'other'."
        )
    if um_per_px and assumed and not 1 / _SCALE_TOLERANCE < um_per_px / assumed < _SCALE_TOLERANCE:
        reasons.append(
            f"The objects were found as if the scale were {assumed:.4g} µm/px. Send the image again with its scale."
        )
    return reasons


def headline(summary: Summary) -> str:
    if summary.nodularity_by_area is not None:
        whole = counted(summary.count - summary.border_count, "whole particle")
        return f"Nodularity {percent(summary.nodularity_by_area, 1)} by area, from {whole}"
    median, unit = (summary.d50_um, "µm") if summary.d50_um else (summary.d50_px, "px")
    return counted(summary.count, "object") + (f", D50 {float(f'{median:.3g}'):g} {unit}" if median else "")


def _too_small_share(answer: Segmentation, um_per_px: float | None, summary: Summary) -> float:
    objects = _Objects([Tally.of(answer, um_per_px)], summary.rules)
    return objects.area[~objects.large_enough].sum() / objects.area.sum()


def _cast_iron(objects: _Objects, rules: Rules) -> dict[str, Any]:
    judged = objects.whole
    nodules = judged & (objects.roundness >= rules.roundness_limit)
    by_count = _ratio(nodules.sum(), judged.sum())
    # A cut particle shows no shape, so it is taken to be a nodule as often as whole ones are.
    cut_nodules = (by_count or 0) * objects.share[objects.counted & objects.cut].sum()
    graphite = objects.fraction(lambda each: each.graphite_px2)
    values: dict[str, Any] = {
        "nodularity_by_area": _ratio(objects.area[nodules].sum(), objects.area[judged].sum()),
        "nodularity_by_count": by_count,
        "nodule_count": nodules.sum(),
        "nodule_count_per_mm2": objects.per_mm2(nodules.sum() + cut_nodules),
        "graphite_fraction": graphite,
    }
    if objects.scaled and judged.any():
        numbers, areas = 1 + np.digitize(objects.feret[judged], SIZE_CLASS_LIMITS_UM), objects.area[judged]
        values["size_classes"] = [
            SizeClass(
                number=number,
                from_um=(*SIZE_CLASS_LIMITS_UM, 0)[number - 1],
                count=sum(numbers == number),
                area_share=areas @ (numbers == number) / areas.sum(),
            )
            for number in np.unique(numbers)
        ]
    if objects.fields[0].pearlite_px2 is not None:
        pearlite = objects.fraction(lambda each: each.pearlite_px2 or 0) or 0
        matrix = objects.fraction(lambda each: each.matrix_px2) or 0
        values |= {"pearlite_fraction": pearlite, "ferrite_fraction": matrix - pearlite}
        values["pearlite_of_matrix"] = _ratio(pearlite, matrix)
    return values


def _class_summary(objects: _Objects, rows: np.ndarray) -> ClassSummary:
    whole = rows & objects.large_enough & ~objects.cut
    (median,) = weighted_quantiles(objects.diameter[whole], objects.weight[whole], [0.5])
    return ClassSummary(
        count=(rows & objects.large_enough).sum(),
        summarised=not objects.fields[0].cast_iron or objects.graphite[rows].all(),
        area_fraction=objects.area[rows].sum() / objects.field_area,
        **objects.in_both_units("d50", median),
    )


def _histogram(diameters: np.ndarray, unit: str) -> Histogram:
    if not len(diameters):
        return Histogram(unit=unit, edges=[], counts=[])
    decade = 10.0 ** math.floor(math.log10(diameters.max() / _MOST_BARS))
    step = next(each * decade for each in (2, 5, 10, 20) if each * decade * _MOST_BARS > diameters.max())
    edges = [float(f"{step * number:.6g}") for number in range(int(diameters.max() / step) + 2)]
    return Histogram(unit=unit, edges=edges, counts=np.histogram(diameters, edges)[0].tolist())


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None

"""Joins the fields of one specimen into one result, with intervals from how much the fields differ."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import BaseModel

from graticule_domain.names import counted
from graticule_domain.results import Segmentation
from graticule_domain.summaries import Rules, Summary, summarise
from graticule_domain.tallies import Tally

FEWEST_FIELDS = 5
FEWEST_PARTICLES = 500
_SHARES = (
    "area_fraction",
    "nodularity_by_area",
    "nodularity_by_count",
    "graphite_fraction",
    "ferrite_fraction",
    "pearlite_fraction",
    "pearlite_of_matrix",
)
_AMOUNTS = (
    "count_per_mm2",
    "nodule_count_per_mm2",
    *(f"d{each}{basis}_{unit}" for each in (10, 50, 90) for basis in ("", "_volume") for unit in ("px", "um")),
)
_STUDENT_95 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131)
"""Two-sided, for 1, 2, … degrees of freedom."""
_LANDMARKS = 16
_FEWEST_LANDMARKS = 6
_LANDMARK_CELL_PX = 8
_MIRRORS = np.array(list(itertools.product((False, True), repeat=2)))[:, None, None]


class Pooled(BaseModel, frozen=True):
    field_count: int
    summary: Summary
    intervals: dict[str, tuple[float, float]]
    """95%, for the summary's values. One field has none."""
    notes: list[str]


def pool(fields: Sequence[Tally], rules: Rules) -> Pooled:
    summary, notes = summarise(fields, rules), []
    if len(fields) < FEWEST_FIELDS:
        lacking = "gives no interval and is" if len(fields) == 1 else "are"
        notes.append(
            f"{counted(len(fields), 'field')} {lacking} too few to stand for the specimen. Measure at least "
            f"{FEWEST_FIELDS}."
        )
    if (whole := summary.count - summary.border_count) < FEWEST_PARTICLES:
        notes.append(f"The numbers rest on {counted(whole, 'whole object')}. Add fields to reach {FEWEST_PARTICLES}.")
    return Pooled(field_count=len(fields), summary=summary, intervals=_intervals(fields, rules, summary), notes=notes)


def same_fields(answers: Sequence[Segmentation], digests: Sequence[str]) -> list[list[int]]:
    """Groups the sendings of each field: identical pixels, or the same large objects in the same places."""
    groups: list[list[int]] = []
    by_digest: dict[str, int] = {}
    by_landmark: dict[object, set[int]] = defaultdict(set)
    for row, (answer, digest) in enumerate(zip(answers, digests, strict=True)):
        marks, *turned = _landmarks(answer)
        votes = Counter[int]()
        for view in (marks, *turned):
            if known := by_landmark.keys() & view:
                votes |= Counter(group for mark in known for group in by_landmark[mark])
        alike = max(votes, key=votes.__getitem__, default=-1)
        if votes[alike] < max(_FEWEST_LANDMARKS, len(marks) / 2):
            alike = len(groups)
        if (group := by_digest.setdefault(digest, alike)) == len(groups):
            groups.append([])
        groups[group].append(row)
        for mark in marks:
            by_landmark[mark].add(group)
    return groups


def _landmarks(answer: Segmentation) -> Iterator[set[tuple[object, ...]]]:
    """As the field lies, and then turned and mirrored. One that is etched and photographed again is another field."""
    largest = sorted(answer.objects, key=lambda each: -each.measurements.area_px2)[:_LANDMARKS]
    boxes = (np.array([each.box for each in largest]).reshape(-1, 2, 2) - answer.field[:2]).astype(int)
    size = np.array([answer.field.width, answer.field.height])
    cells = np.where(_MIRRORS, size - boxes[:, ::-1], boxes) // _LANDMARK_CELL_PX
    for step in (1, -1):
        kind = (*size[::step].tolist(), answer.pearlite_px2 is None)
        for view in cells[..., ::step].reshape(len(_MIRRORS), len(boxes), 4).tolist():
            yield {(*kind, *each) for each in view}


def _intervals(fields: Sequence[Tally], rules: Rules, summary: Summary) -> dict[str, tuple[float, float]]:
    """The jackknife. Fields are the unit, since objects that share a field are more alike than others."""
    count = min(len(fields), len(_STUDENT_95) + 1)
    if count < 2:
        return {}
    without = [
        summarise([each for row, each in enumerate(fields) if row % count != left], rules) for left in range(count)
    ]
    intervals = {}
    for name in _SHARES + _AMOUNTS:
        value, others = getattr(summary, name), [getattr(each, name) for each in without]
        if value is not None and None not in others:
            reach = _STUDENT_95[count - 2] * math.sqrt((count - 1) * np.var(others))
            intervals[name] = (max(value - reach, 0), min(value + reach, 1 if name in _SHARES else math.inf))
    return intervals

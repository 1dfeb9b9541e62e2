"""Divides labelled images into training and test, and training images into folds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from graticule_domain.errors import Refusal
from graticule_domain.names import counted, name_key
from graticule_domain.splits import SplitRequest, Subset
from graticule_vision.samples import Example

_FOLDS = 5


@dataclass(frozen=True)
class Split:
    subsets: list[Subset | None]
    """For each example. None leaves out one that may be neither trained nor tested on."""
    notes: list[str]


@dataclass(frozen=True)
class FoldPlan:
    folds: list[tuple[np.ndarray, np.ndarray]]
    """Rows to fit on, and rows held out."""
    notes: list[str]


def class_numbers(data: Sequence[Example]) -> tuple[list[str], np.ndarray]:
    classes = sorted({example.label for example in data})
    if len(classes) < 2:
        raise Refusal("The training images are all of one class. Put images of at least two classes in training.")
    numbers = {name: number for number, name in enumerate(classes)}
    return classes, np.array([numbers[example.label] for example in data])


def units(data: Sequence[Example], by_specimen: Sequence[bool]) -> np.ndarray:
    """Numbers the sets of images that must stay together: identical ones and, where asked, those of a specimen."""
    first: dict[tuple[str, str], int] = {}
    links = [(row, first.setdefault(("image", each.sample.digest), row)) for row, each in enumerate(data)]
    links += [
        (row, first.setdefault(("specimen", name_key(each.specimen)), row))
        for row, each in enumerate(data)
        if each.specimen and by_specimen[row]
    ]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(data), len(data)))
    return connected_components(graph, directed=False)[1]


def split(data: Sequence[Example], request: SplitRequest) -> Split:
    made = _split(data, request)
    if not (unconfirmed := sum(not each.confirmed for each in data)):
        return made
    subsets = [
        subset if each.confirmed or subset == Subset.TRAIN else None
        for each, subset in zip(data, made.subsets, strict=True)
    ]
    note = f"Validation and test left out {counted(unconfirmed, 'model-labelled image')} that nobody has confirmed."
    return Split(subsets, [*made.notes, note])


def _split(data: Sequence[Example], request: SplitRequest) -> Split:
    if any(example.subset in (Subset.VAL, Subset.TEST) for example in data):
        return _own_split(data, hold_out=request.test > 0)
    _, labels = class_numbers(data)
    unit = units(data, [request.by == "group"] * len(data))
    confirmed = np.array([each.confirmed for each in data])
    tested = _choose_test(_class_counts(unit, labels, confirmed), request.test, np.random.default_rng(request.seed))
    return Split([Subset.TEST if each else Subset.TRAIN for each in tested[unit]], [])


def folds(data: Sequence[Example], seed: int) -> FoldPlan:
    """Stratified folds that keep each specimen whole, except in a class that has only one."""
    classes, labels = class_numbers(data)
    unit = units(data, [True] * len(data))
    lone = np.count_nonzero(_class_counts(unit, labels), axis=0) == 1
    notes = []
    if names := sorted({each.label for each, alone in zip(data, lone[labels], strict=True) if alone and each.specimen}):
        unit = units(data, ~lone[labels])
        notes.append(
            f"Training had a single specimen of: {', '.join(names)}. Scores were calibrated on other fields of the "
            "same specimen, so they may be too confident on a new one. Add specimens."
        )
    counts = _class_counts(unit, labels)
    shares = counts / counts.sum(0)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    filled, fold_of = np.zeros((_FOLDS, len(classes))), np.empty(len(counts), int)
    for each in shuffled[np.argsort(-shares[shuffled].max(1), kind="stable")]:
        fold_of[each] = np.lexsort([filled.sum(1), filled @ shares[each]])[0]
        filled[fold_of[each]] += shares[each]
    plan, confirmed = [], np.array([each.confirmed for each in data])
    for fold in range(_FOLDS):
        fit_rows = np.flatnonzero(fold_of[unit] != fold)
        # A fold's model cannot name a class that it never saw, which says nothing about the final model.
        held_rows = np.flatnonzero((fold_of[unit] == fold) & np.isin(labels, labels[fit_rows]) & confirmed)
        if len(held_rows) and len(np.unique(labels[fit_rows])) > 1:
            plan.append((fit_rows, held_rows))
    return FoldPlan(plan, notes)


def _class_counts(unit: np.ndarray, labels: np.ndarray, counts: np.ndarray | bool = True) -> np.ndarray:
    return coo_array((np.ones(len(unit), np.int32) * counts, (unit, labels))).toarray()


def _choose_test(counts: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    """Takes units in random order while they bring the classes nearer to their share, and keeps each in training."""
    tested = np.zeros(len(counts), bool)
    if share == 0:
        return tested
    totals = counts.sum(0).clip(1)
    taken = np.zeros_like(totals)
    order = random.permutation(len(counts))

    def misfit(test_counts: np.ndarray) -> float:
        return ((test_counts - share * totals) ** 2 / totals).sum()

    for each in order:
        if (taken + counts[each] < totals).all() and misfit(taken + counts[each]) < misfit(taken):
            tested[each] = True
            taken += counts[each]
    # A class of a few large specimens would otherwise go untested, so it may give up to half of its images.
    for label in np.flatnonzero(taken == 0):
        for each in order[np.argsort(counts[order, label], kind="stable")]:
            if taken[label]:
                break
            left = (totals - taken - counts[each])[counts[each] > 0]
            if counts[each, label] and (left >= np.maximum(2, totals[counts[each] > 0] / 2)).all():
                tested[each] = True
                taken += counts[each]
    return tested


def _own_split(data: Sequence[Example], hold_out: bool) -> Split:
    asked = [
        Subset.TRAIN if each.subset is None or (each.subset == Subset.TEST and not hold_out) else each.subset
        for each in data
    ]
    places = defaultdict(set)
    for example, subset in zip(data, asked, strict=True):
        places[example.sample.digest].add(subset)
    subsets = [
        subset if subset == max(places[example.sample.digest], key=list(Subset).index) else None
        for example, subset in zip(data, asked, strict=True)
    ]
    notes = ["The split is the one that the upload gave."] if hold_out else []
    if hold_out and Subset.TEST not in asked:
        notes.append("The upload names no test images. To get a score, upload it with its val images named test.")
    if copies := subsets.count(None):
        notes.append(f"Training left out {counted(copies, 'image')} identical to a validation or test image.")
    return Split(subsets, notes)

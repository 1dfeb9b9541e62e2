"""What could spoil a training on a dataset."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.db.models import Count, Q, QuerySet

from graticule.datasets.models import Entry, Version
from graticule_domain.kinds import Kind
from graticule_domain.labels import LabelStatus
from graticule_domain.names import name_key
from graticule_domain.scales import DISAGREEMENT

_NEAR_BITS = 4
_LARGEST_BUCKET = 200


class Seen(NamedTuple):
    id: UUID
    name: str
    status: str
    classes: dict[str, int]


@dataclass(frozen=True)
class Health:
    exact_duplicates: list[list[Seen]]
    conflicts: list[list[Seen]]
    """Identical images with different labels and, in a classification, nearly identical ones."""
    near_duplicates: list[list[Seen]]
    scales: list[tuple[float, int]]
    """Each distinct scale, with its number of images."""
    counts: dict[str, int]
    unknown_parts: list[str]
    """Classes of a kit's photos that its recipe lacks."""


def examine(version: Version) -> Health:
    entries = version.entries()
    copies, near = _duplicates(entries)
    alike = copies + near if version.dataset.kind == Kind.CLASSIFICATION else copies
    counts = entries.aggregate(
        no_scale=Count("pk", filter=Q(um_per_px=None)),
        doubtful_scale=Count("pk", filter=~Q(scale_warning="")),
        no_specimen=Count("pk", filter=Q(specimen="")),
        no_master=Count("pk", filter=Q(master=None, label="")),
    )
    if version.dataset.kind != Kind.CYLINDER:
        counts["no_master"] = 0
    parts = {name_key(part["name"]) for part in version.recipe["parts"]} if version.recipe else None
    return Health(
        exact_duplicates=copies,
        conflicts=[group for group in alike if _disagree(group)],
        near_duplicates=near,
        scales=_distinct(
            entries.exclude(um_per_px=None).values_list("um_per_px").annotate(Count("pk")).order_by("um_per_px")
        ),
        counts=counts | {status.replace("-", "_"): version.statuses.get(status, 0) for status in LabelStatus},
        unknown_parts=[name for name in version.classes if parts and name_key(name) not in parts],
    )


def _duplicates(entries: QuerySet[Entry]) -> list[list[list[Seen]]]:
    """The exact ones and the near ones. Of all other images, only the hashes are read."""
    by_digest, by_hash = defaultdict(list), defaultdict(list)
    hashes = entries.order_by("position").values_list("pk", "image__pixel_digest", "image__perceptual_hash")
    for pk, digest, perceptual_hash in hashes:
        if digest not in by_digest:
            by_hash[perceptual_hash].append(pk)
        by_digest[digest].append(pk)
    kinds = [group for group in by_digest.values() if len(group) > 1], _near(by_hash)
    described = Entry.objects.values_list("image", "image__name", "status", "classes")
    rows = described.in_bulk({pk for groups in kinds for group in groups for pk in group})
    return [[[Seen(*rows[pk]) for pk in group] for group in groups] for groups in kinds]


def _disagree(group: list[Seen]) -> bool:
    labelled = [each.classes for each in group if each.status != LabelStatus.UNLABELLED]
    return any(classes != labelled[0] for classes in labelled)


def _near(by_hash: dict[int, list[int]]) -> list[list[int]]:
    """Hashes that differ in a few bits nearly always agree in one of four bands, so only those are compared."""
    values, first_alike = np.array(list(by_hash), np.uint64), np.arange(len(by_hash))
    for band in values.view(np.uint16).reshape(-1, 4).T:
        order = band.argsort(kind="stable")
        for gap in range(1, _LARGEST_BUCKET):
            if not (agree := band[order[:-gap]] == band[order[gap:]]).any():
                break
            earlier, later = order[:-gap][agree], order[gap:][agree]
            near = np.bitwise_count(values[earlier] ^ values[later]) <= _NEAR_BITS
            np.minimum.at(first_alike, later[near], earlier[near])
    groups: list[list[int]] = []
    for images, first in zip(by_hash.values(), first_alike.tolist(), strict=True):
        groups.append(groups[first] if first < len(groups) else [])
        groups[-1] += images
    return [group for row, group in enumerate(groups) if len(group) > 1 and first_alike[row] == row]


def _distinct(rising: Iterable[tuple[float | None, int]]) -> list[tuple[float, int]]:
    scales: list[tuple[float, int]] = []
    for um_per_px, count in rising:
        if scales and (um_per_px or 0) <= scales[-1][0] * (1 + DISAGREEMENT):
            um_per_px, earlier = scales.pop()
            count += earlier
        scales.append((um_per_px or 0, count))
    return scales

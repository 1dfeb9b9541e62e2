"""Publishes what a worker made of an upload as the dataset's next version."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.db.models import Max

from graticule.datasets.edits import scale_fields
from graticule.datasets.labelling import label_fields
from graticule.datasets.models import Dataset, Entry, Image, Import, ImportProblem
from graticule.datasets.recipes import recipe_faults
from graticule.datasets.versions import Change, changing
from graticule.files.transfers import release
from graticule.jobs.models import Job
from graticule_domain.errors import Refusal
from graticule_domain.facts import Facts
from graticule_domain.geometry import Box, check_crop, size_key
from graticule_domain.labels import LabelledObject, LabelStatus
from graticule_domain.names import counted
from graticule_domain.recipes import Recipe
from graticule_domain.scales import Scale
from graticule_domain.uploads import Problem


@dataclass(frozen=True, slots=True)
class Page:
    """An image row, as far as its entry needs it."""

    image_id: UUID
    width: int
    height: int
    crop: Box | None = None
    """The detected one; None for an image that the dataset already has."""
    scale: Scale | None = None


@dataclass(frozen=True, slots=True)
class Described:
    """What an upload says about one page."""

    page: Page
    name: str
    facts: Facts
    objects: Sequence[LabelledObject] | None
    incomplete: bool
    master_id: UUID | None


def publish_import(
    source: Import, described: Sequence[Described], recipe: Recipe | None, numbered_classes: Mapping[int, str]
) -> list[Problem]:
    """Returns what the user should know about images that the dataset already had."""
    with changing(source.dataset_id, source.job.created_by_id) as change:
        Dataset.objects.filter(pk=source.dataset_id).update(numbered_classes=list(numbered_classes.items()))
        problems: list[Problem] = []
        described = [_with_sound_crops(each, problems) for each in described]
        change.version.crops = _size_crops(change.last.crops, described, problems)
        known = [each for each in described if each.page.crop is None]
        if known or change.version.crops != change.last.crops:
            problems += _update(change, known)
        updated = change.count
        last = Entry.objects.filter(dataset=source.dataset_id).aggregate(last=Max("position"))["last"] or 0
        for position, each in enumerate((each for each in described if each.page.crop), last + 1):
            page = each.page
            crop = change.version.crops.get(size_key(page.width, page.height), page.crop)
            entry = Entry(dataset_id=source.dataset_id, image_id=page.image_id, position=position, crop=crop)
            if page.scale:
                _assign(entry, scale_fields(entry, "file", page.scale))
            _assign(entry, _fact_fields(entry, each) | _label_fields(entry, each))
            change.add(entry)
        done = [f"Imported {counted(change.count - updated, 'image')}", *([f"updated {updated:,}"] if updated else [])]
        if recipe:
            change.version.recipe = recipe.model_dump(mode="json")
            recipe_faults(source.dataset_id).delete()
            done.append("set the recipe")
        change.version.note = ", ".join(done)
    return problems


def finish_import(source: Import, problems: Sequence[Problem]) -> None:
    rows = [ImportProblem(dataset_id=source.dataset_id, source=source, **each.model_dump()) for each in problems]
    ImportProblem.objects.bulk_create(rows, batch_size=1000)
    _release_transfer(source)


def abandon_import(*, job: Job, **signal: object) -> None:
    if source := Import.objects.filter(job=job).first():
        Image.objects.filter(source=source).delete()
        _release_transfer(source)


def _release_transfer(source: Import) -> None:
    """Leaves the zip, and whatever was not imported, to clean-up."""
    transfer_id = source.transfer_id
    Import.objects.filter(pk=source.pk).update(transfer=None)
    release(transfer_id)


def _with_sound_crops(described: Described, problems: list[Problem]) -> Described:
    page, facts = described.page, described.facts
    try:
        for box in filter(None, (facts.crop, facts.size_crop)):
            check_crop(box, page.width, page.height)
    except Refusal:
        message = (
            f"Its crop was left out. Write the corners of the part to keep, such as 0 0 {page.width} {page.height}."
        )
        problems.append(Problem(file=described.name, severity="warning", message=message))
        return replace(described, facts=replace(facts, crop=None, size_crop=None))
    return described


def _size_crops(old: Mapping[str, Any], described: Sequence[Described], problems: list[Problem]) -> dict[str, Any]:
    crops, replacing = dict(old), {}
    for each in described:
        if box := each.facts.size_crop:
            if crops.get(key := size_key(each.page.width, each.page.height), list(box)) != list(box):
                replacing[key] = each.name
            crops[key] = list(box)
    message = "Its size_crop_px replaced another crop for all images of its size."
    problems += [Problem(file=name, severity="warning", message=message) for name in replacing.values()]
    return crops


def _update(change: Change, known: Sequence[Described]) -> list[Problem]:
    entries = {entry.image_id: entry for entry in change.last.entries_with_bin()}
    notes: dict[str, list[str]] = {}
    fields = _crops_by_new_rules(change)
    for each in known:
        if (entry := entries.get(each.page.image_id)) is None:
            continue
        labels = _label_fields(entry, each)
        if entry.binned:
            notes.setdefault("in the bin stayed there. Restore it if you want it.", []).append(each.name)
        if labels and entry.labelled_on_site:
            notes.setdefault("kept the labels given on the site. To use the upload's, remove those first.", []).append(
                each.name
            )
            labels = {}
        elif labels and entry.status == LabelStatus.COMPLETE:
            notes.setdefault("had other labels, which this upload replaced. Earlier versions keep them.", []).append(
                each.name
            )
        if each.facts.crop and list(each.facts.crop) != entry.crop:
            notes.setdefault("had another crop, which this upload replaced.", []).append(each.name)
        fields[entry.image_id] = fields.get(entry.image_id, {}) | _fact_fields(entry, each) | labels
    for image_id, changed in fields.items():
        change.replace(entries[image_id], **changed)
    return [
        Problem(file=names[0], severity="warning", message=f"{counted(len(names), 'image')} such as this one {note}")
        for note, names in notes.items()
    ]


def _crops_by_new_rules(change: Change) -> dict[UUID, dict[str, Any]]:
    """A size's crop reaches every image of that size that has none of its own."""
    old, new = change.last.crops, change.version.crops
    columns = ("image", "crop", "image__detected_crop", "image__width", "image__height")
    rows = change.last.entries_with_bin().values_list(*columns) if new != old else ()
    return {
        image_id: {"crop": new[key]}
        for image_id, crop, detected, *size in rows
        if (key := size_key(*size)) in new and crop == old.get(key, detected)
    }


def _fact_fields(entry: Entry, described: Described) -> dict[str, Any]:
    """Only what the upload states: an empty cell removes nothing."""
    facts = described.facts
    stated = {"specimen": facts.specimen, "subset": facts.subset, "master_id": described.master_id}
    fields = {name: value for name, value in stated.items() if value} | {"metadata": entry.metadata | facts.metadata}
    if facts.crop:
        fields["crop"] = list(facts.crop)
    if facts.um_per_px:
        fields |= scale_fields(
            entry, "table", Scale(source="table", um_per_px=facts.um_per_px, origin="the upload's table")
        )
    return fields


def _label_fields(entry: Entry, described: Described) -> dict[str, Any]:
    if not described.facts.label and described.objects is None:
        return {}
    status = LabelStatus.DRAFT if described.incomplete else described.facts.status or LabelStatus.COMPLETE
    return label_fields(entry, status, described.facts.label, described.objects)


def _assign(entry: Entry, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        setattr(entry, name, value)

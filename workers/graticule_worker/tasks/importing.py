"""Turns an upload into a dataset version. A bad file is listed and skipped; the rest imports."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from uuid import UUID

from graticule.datasets.merging import Described, Page, finish_import, publish_import
from graticule.datasets.models import Dataset, Entry, Image, Import
from graticule.files.transfers import received_files
from graticule.jobs import leases
from graticule_domain import uploads
from graticule_domain.facts import Facts
from graticule_domain.kinds import Kind
from graticule_domain.labels import LabelFrame
from graticule_domain.recipes import Recipe
from graticule_vision.layouts import gaps
from graticule_vision.layouts.contents import ImageFile, LabelFile, Problems, Role
from graticule_vision.layouts.reading import Upload, masks_among, read_layout
from graticule_worker.attempts import Attempt
from graticule_worker.image_intake import ImageIntake, Taken
from graticule_worker.unpacking import Member, check_readable, list_members

_Files = dict[tuple[str, str], ImageFile]
"""By path and hash."""


def import_upload(attempt: Attempt) -> None:
    job = attempt.job
    with leases.holding(job):
        source = Import.objects.select_related("dataset__version", "job", "transfer").get(job=job)
        Image.objects.filter(source=source).delete()
    assert source.transfer
    dataset, problems = source.dataset, Problems()
    kind = Kind(dataset.kind)
    pages: dict[ImageFile, list[Page]] = defaultdict(list)
    known = _known_files(dataset, pages)
    members, label_files = _sort_out(list(list_members(received_files(source.transfer))), kind, problems)
    images = _uploaded_files(ImageIntake(source, attempt, known).take(members), known, pages, problems)

    attempt.progress(0.95, "Reading labels")
    uploaded = set(images)
    earlier = [each for each in known.values() if each not in uploaded]
    classes = list(dataset.version.classes) if dataset.version else []
    numbered = dict(dataset.numbered_classes)
    upload = Upload(
        kind, images, label_files, LabelFrame(source.label_frame), earlier, classes, numbered, adding=bool(known)
    )
    layout = read_layout(upload, problems)
    found = layout.recipe
    ids = {name: str(pages[each][0].image_id) for name, each in found.images.items()} if found else {}
    recipe = found.recipe.with_images(ids) if found else None
    new = [image for image in images if image.size and pages[image][0].crop]
    gaps.report(kind, new, has_recipe=bool(recipe or (dataset.version and dataset.version.recipe)), problems=problems)
    described = list(_described([*images, *(each for each in earlier if _is_mentioned(each))], pages))

    if not (new or dataset.version):
        with leases.holding(job):
            finish_import(source, problems.found)
            first = min(problems.found, key=lambda problem: problem.severity)
            leases.fail(job, f"No image could be imported. {first.file}: {first.message}")
        return

    def write() -> dict[str, str]:
        finish_import(source, problems.found + publish_import(source, described, recipe, layout.numbered_classes))
        for image_id in _unused(new, pages, described, recipe):
            Image.objects.filter(pk=image_id).delete()
        return {"dataset": str(dataset.pk)}

    leases.publish(job, write)


def _known_files(dataset: Dataset, pages: dict[ImageFile, list[Page]]) -> _Files:
    """The dataset's images, masters and references."""
    if dataset.version is None:
        return {}
    entries = Entry.objects.filter(dataset=dataset, removed_in=None)
    references = Recipe.model_validate(dataset.version.recipe).images if dataset.version.recipe else []
    columns = ("pk", "name", "original_id", "width", "height", "orientation")
    files: _Files = {}
    roles: dict[Role, Any] = {
        "field": entries.values("image"),
        "master": entries.values("master"),
        "reference": references,
    }
    for role, ids in roles.items():
        for pk, name, sha256, width, height, orientation in (
            Image.objects.filter(pk__in=ids).order_by("page").values_list(*columns)
        ):
            file = files.setdefault((name, sha256), ImageFile(name, (width, height), orientation, role=role))
            pages[file].append(Page(pk, width, height))
            file.pages = len(pages[file])
    return files


def _sort_out(members: Sequence[Member], kind: Kind, problems: Problems) -> tuple[list[Member], list[LabelFile]]:
    images, label_files = [], []
    masks = masks_among(kind, (member.path for member in members))
    for member in members:
        with problems.reading(member.path):
            uploads.check_path(member.path)
            if uploads.is_label_file(member.path) or member.path in masks:
                label_files.append(LabelFile(member.path, member.size_bytes, member.read))
            elif uploads.is_image(member.path):
                images.append(member)
            else:
                check_readable(member.path)
                problems.warn(
                    member.path,
                    f"It was not used: it is neither labels nor an image. Save images as {uploads.IMAGE_FORMATS}.",
                )
    return images, sorted(label_files, key=lambda file: file.path)


def _uploaded_files(
    taken: Sequence[Taken], known: _Files, pages: dict[ImageFile, list[Page]], problems: Problems
) -> list[ImageFile]:
    """In the order in which people number files: 2 before 10."""
    files, paths, path_of = [], {path for path, _ in known}, {sha256: path for path, sha256 in known}
    for each in sorted(
        taken, key=lambda each: re.sub(r"\d+", lambda number: number[0].zfill(12), each.path.casefold())
    ):
        if each.refusal:
            problems.skip(each.path, each.refusal)
            files.append(ImageFile(each.path, None))
        elif not each.pages:
            files.append(known[each.path, each.sha256])
        else:
            if each.path in paths:
                problems.warn(each.path, "Another image has this path. Both are kept, and this one inherits no labels.")
            elif twin := path_of.get(each.sha256):
                problems.warn(each.path, f"The dataset already has this file as {twin}. Both are kept.")
            paths.add(each.path)
            files.append(
                ImageFile(
                    each.path,
                    (each.pages[0].width, each.pages[0].height),
                    each.orientation,
                    len(each.pages),
                    each.sha256,
                )
            )
            pages[files[-1]] = each.pages
    return list(dict.fromkeys(files))


def _is_mentioned(image: ImageFile) -> bool:
    return image.facts != Facts() or image.objects is not None or image.master is not None


def _described(images: Iterable[ImageFile], pages: dict[ImageFile, list[Page]]) -> Iterator[Described]:
    for image in images:
        if image.role == "field":
            master_id = pages[image.master][0].image_id if image.master else None
            for page in pages[image]:
                yield Described(page, image.path, image.facts, image.objects, image.incomplete, master_id)


def _unused(
    new: Sequence[ImageFile], pages: dict[ImageFile, list[Page]], described: Sequence[Described], recipe: Recipe | None
) -> set[UUID]:
    """Masters without a scan, and references that no recipe names."""
    helpers = {page.image_id for image in new if image.role != "field" for page in pages[image]}
    return helpers - {each.master_id for each in described} - set(map(UUID, recipe.images if recipe else []))

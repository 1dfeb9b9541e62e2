"""Turns an upload into a dataset version. A bad file is listed and skipped; the rest imports."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from graticule.datasets import uploads as services
from graticule.datasets.models import Entry, Image, Upload
from graticule.files.services import Content, keep
from graticule.jobs import leases
from graticule_domain import uploads
from graticule_domain.errors import Refusal
from graticule_domain.uploads import Problem
from graticule_vision.formats.facts import Facts
from graticule_vision.formats.tables import is_table
from graticule_vision.images.data_bar import find_field
from graticule_vision.images.decoding import read_pictures
from graticule_vision.images.previews import THUMBNAIL_PX, jpeg, preview
from graticule_vision.kinds.classification.layout import read_layout
from graticule_vision.prefetch import prefetch
from graticule_worker.attempts import Attempt
from graticule_worker.unpacking import Member, list_members

_THREADS = min(8, os.cpu_count() or 1)
_FILES_A_BATCH = 64


@dataclass
class _Read:
    """One image file. Its local copy stays open until its bytes have been kept."""

    path: str
    images: list[Image] = field(default_factory=list)
    contents: list[Content] = field(default_factory=list)
    problem: Problem | None = None
    local_copy: ExitStack = field(default_factory=ExitStack)


def import_upload(attempt: Attempt) -> None:
    job = attempt.job
    upload = Upload.objects.get(job=job)
    problems: list[Problem] = []
    with ExitStack() as opened:
        members = sorted(list_members(upload.files.order_by("pk"), opened), key=lambda member: member.path)
        pictures, tables = _sort_out(members, problems)
        local_tables = {}
        for table in tables:
            try:
                local_tables[table.path] = opened.enter_context(table.local())
            except Refusal as refusal:
                problems.append(Problem(file=table.path, severity="error", message=refusal.message))
        facts, found = read_layout([member.path for member in pictures], local_tables)
        images = _read_all(pictures, attempt, problems)
    problems += found
    entries = [_entry(image, facts[image.name]) for image in images]

    if not entries:
        with leases.holding(job):
            services.record_problems(upload.dataset_id, problems)
            leases.fail(job, f"No image could be imported. {problems[0].file}: {problems[0].message}")
        return

    def write() -> dict[str, str]:
        services.record_problems(upload.dataset_id, problems)
        services.add_imported(job=job, dataset_id=upload.dataset_id, entries=entries)
        return {"dataset": str(upload.dataset_id)}

    leases.publish(job, write)


def _sort_out(members: Sequence[Member], problems: list[Problem]) -> tuple[list[Member], list[Member]]:
    """Images and tables. Everything else is listed."""
    pictures, tables = [], []
    for member in members:
        try:
            uploads.check_path(member.path)
            if uploads.is_image(member.path):
                pictures.append(member)
            elif is_table(member.path):
                tables.append(member)
            elif uploads.is_zip(member.path):
                raise Refusal("A zip inside a zip is not opened. Unpack it, or upload it as a file of its own.")
            else:
                message = (
                    f"It was not used. Images are {uploads.IMAGE_FORMATS}; a table is named labels.csv or labels.xlsx."
                )
                problems.append(Problem(file=member.path, severity="warning", message=message))
        except Refusal as refusal:
            problems.append(Problem(file=member.path[:1000], severity="error", message=refusal.message))
    for path, count in Counter(member.path for member in pictures).items():
        if count > 1:
            message = f"{count} files have this path. All were kept, with the same class and table row; check that."
            problems.append(Problem(file=path, severity="warning", message=message))
    return pictures, tables


def _read_all(members: Sequence[Member], attempt: Attempt, problems: list[Problem]) -> list[Image]:
    images: list[Image] = []
    batch: list[_Read] = []
    for done, read in enumerate(prefetch(_read, members, _THREADS, ahead=_FILES_A_BATCH), 1):
        attempt.progress(0.98 * done / len(members), f"Reading images ({done:,} of {len(members):,})")
        batch.append(read)
        images += read.images
        problems += [read.problem] if read.problem else []
        if len(batch) == _FILES_A_BATCH or done == len(members):
            keep(content for each in batch for content in each.contents)
            while batch:
                batch.pop().local_copy.close()
    return images


def _read(member: Member) -> _Read:
    read = _Read(member.path)
    try:
        path = read.local_copy.enter_context(member.local())
        read.contents.append(original := Content.of(path))
        for page, picture in enumerate(read_pictures(path)):
            rendered, preview_type = preview(picture)
            thumbnail = Content.of(jpeg(picture.pixels, THUMBNAIL_PX))
            shown = Content.of(rendered) if rendered else original
            read.contents += [thumbnail, shown]
            image = Image(
                name=member.path,
                original_id=original.sha256,
                page=page,
                width=picture.width,
                height=picture.height,
                pixel_digest=picture.digest(),
                detected_crop=find_field(picture.pixels),
                thumbnail_id=thumbnail.sha256,
                preview_id=shown.sha256,
                preview_type=preview_type,
            )
            read.images.append(image)
    except Refusal as refusal:
        read.images, read.contents = [], []
        read.problem = Problem(file=member.path, severity="error", message=refusal.message)
    return read


def _entry(image: Image, facts: Facts) -> Entry:
    return Entry(
        image=image,
        label=facts.label,
        specimen=facts.specimen,
        um_per_px=facts.um_per_px,
        subset=facts.subset or "",
        crop=image.detected_crop,
        metadata=facts.metadata,
    )

"""Takes an upload, and later publishes what a worker made of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO
from uuid import UUID

from django.db import transaction

from graticule.accounts.models import Project, User
from graticule.datasets.models import Dataset, Entry, Image, ImportProblem, Upload, UploadedFile
from graticule.datasets.versions import new_version
from graticule.files.services import Content, keep
from graticule.jobs import services as jobs
from graticule.jobs.models import Job, Queue, Task
from graticule_domain import uploads
from graticule_domain.errors import Refusal
from graticule_domain.kinds import Kind
from graticule_domain.names import counted


@dataclass(frozen=True)
class Incoming:
    path: str
    stream: IO[bytes]


def create_dataset(*, project: Project, user: User, name: str, kind: Kind, files: Sequence[Incoming]) -> Upload:
    files = [Incoming(uploads.tidy_path(file.path), file.stream) for file in files]
    files = [file for file in files if not uploads.is_litter(file.path)]
    # A list, not a generator: every zip must be checked.
    if not any([_holds_images(file) for file in files]):  # noqa: C419
        raise Refusal(
            f"The upload holds no images. Send {uploads.IMAGE_FORMATS} files that are not empty, loose or in a zip."
        )
    contents = [Content.of(file.stream) for file in files]
    keep(contents)
    with transaction.atomic():
        dataset = Dataset.objects.create(project=project, name=name, kind=kind)
        job = jobs.submit(
            project_id=project.pk, user_id=user.pk, task=Task.IMPORT, queue=Queue.INGEST, title=f"Import {name}"
        )
        upload = Upload.objects.create(dataset=dataset, job=job)
        UploadedFile.objects.bulk_create(
            UploadedFile(upload=upload, path=file.path.replace("\0", "?"), blob_id=content.sha256)
            for file, content in zip(files, contents, strict=True)
        )
    return upload


def add_imported(*, job: Job, dataset_id: UUID, entries: Sequence[Entry]) -> None:
    """Makes a version of unsaved entries and their unsaved images."""
    with new_version(dataset_id, job.created_by_id, f"Imported {counted(len(entries), 'image')}") as version:
        for position, entry in enumerate(entries):
            entry.dataset_id = entry.image.dataset_id = dataset_id
            entry.image.project_id, entry.position, entry.added_in = job.project_id, position, version.number
        Image.objects.bulk_create([entry.image for entry in entries], batch_size=1000)
        Entry.objects.bulk_create(entries, batch_size=1000)
    release_files(job=job)


def record_problems(dataset_id: UUID, problems: Sequence[uploads.Problem]) -> None:
    rows = [ImportProblem(dataset_id=dataset_id, **problem.model_dump()) for problem in problems]
    ImportProblem.objects.bulk_create(rows, batch_size=1000)


def release_files(*, job: Job, **signal: object) -> None:
    """Leaves the zip, and whatever was not imported, to clean-up."""
    UploadedFile.objects.filter(upload__job=job).delete()


def _holds_images(file: Incoming) -> bool:
    if not uploads.is_zip(file.path):
        return uploads.is_image(file.path) and file.stream.seek(0, 2) > 0
    entries = uploads.zip_entries(uploads.open_zip(file.stream, file.path))
    return any(uploads.is_image(path) and entry.file_size for path, entry in entries)

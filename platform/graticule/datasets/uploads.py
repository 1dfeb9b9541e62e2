"""Takes an upload, and queues its import."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO

from django.db import transaction

from graticule.accounts.models import User
from graticule.datasets.models import Dataset, Import
from graticule.files.models import Transfer
from graticule.files.transfers import received_files
from graticule.jobs import services as jobs
from graticule.jobs.models import Job, Queue, Task
from graticule_domain import uploads, zips
from graticule_domain.errors import Refusal
from graticule_domain.kinds import Kind
from graticule_domain.labels import LabelFrame


def create_dataset(*, transfer: Transfer, user: User, name: str, kind: Kind | None, label_frame: LabelFrame) -> Import:
    """Without a kind, it is worked out from the upload's layout."""
    paths = dict(filled_files(transfer))
    check_has_images(paths)
    kind = kind or uploads.likely_kind(paths)
    with transaction.atomic():
        dataset = Dataset.objects.create(project_id=transfer.project_id, name=name, kind=kind)
        return _queue_import(dataset, transfer, user, label_frame)


def check_has_images(paths: Iterable[str]) -> None:
    if not any(map(uploads.is_image, paths)):
        raise Refusal(
            f"The upload holds no images. Send {uploads.IMAGE_FORMATS} files that are not empty, loose or in a zip. "
            "Other archives, and zips inside a zip, are not opened."
        )


def add_to_dataset(
    *, dataset: Dataset, transfer: Transfer, user: User, label_frame: LabelFrame, parent: Job | None = None
) -> Import:
    if dataset.binned_at:
        raise Refusal("The dataset is in the bin. Restore it first.")
    if not any(uploads.is_image(path) or uploads.is_label_file(path) for path in dict(filled_files(transfer))):
        raise Refusal(f"The upload holds no images or labels. Send {uploads.IMAGE_FORMATS} files, or label files.")
    with transaction.atomic():
        return _queue_import(dataset, transfer, user, label_frame, parent)


def _queue_import(
    dataset: Dataset, transfer: Transfer, user: User, label_frame: LabelFrame, parent: Job | None = None
) -> Import:
    title = f"Import {dataset.name}"
    job = jobs.submit(
        project_id=dataset.project_id, user_id=user.pk, task=Task.IMPORT, queue=Queue.INGEST, title=title, parent=parent
    )
    return Import.objects.create(dataset=dataset, job=job, transfer=transfer, label_frame=label_frame)


def filled_files(transfer: Transfer) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Each path, with a way to read the file's start. Also checks every zip against the limits."""
    for file in received_files(transfer):
        if uploads.is_zip(file.path):
            archive = zips.open_zip(file.open(), file.path)
            for path, entry in zips.zip_entries(archive):
                if entry.file_size:
                    yield path, partial(_start, partial(zips.open_entry, archive, entry))
        elif file.size_bytes:
            yield file.path, partial(_start, file.open)


def _start(open_file: Callable[[], IO[bytes]]) -> bytes:
    try:
        with open_file() as stream:
            return stream.read(1 << 16)
    except (Refusal, *zips.ZIP_DAMAGE):
        # The import will list it.
        return b""

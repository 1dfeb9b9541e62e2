"""Every change to a dataset makes a new version."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction
from django.db.models import Count

from graticule.datasets.models import Dataset, Entry, Image, Version
from graticule_domain.geometry import Box, check_crop, size_key
from graticule_domain.names import counted


@contextmanager
def new_version(dataset_id: UUID, user_id: int, note: str) -> Iterator[Version]:
    """Yields the next version, which starts as a copy of the newest. Changes to one dataset take turns."""
    with transaction.atomic():
        dataset = Dataset.objects.select_for_update().get(pk=dataset_id)
        last = dataset.version or Version(number=0)
        version = Version(dataset=dataset, number=last.number + 1, note=note, created_by_id=user_id, crops=last.crops)
        yield version
        counts = dict(version.entries().values_list("label").annotate(Count("pk")))
        version.image_count = sum(counts.values())
        version.classes = {label: count for label, count in counts.items() if label}
        version.save()
        Dataset.objects.filter(pk=dataset_id).update(version=version)


def replace_entries(version: Version, changed: Sequence[Entry]) -> None:
    """Saves changed copies of current entries into `version`; earlier versions keep the rows as they were."""
    for start in range(0, len(changed), 1000):
        Entry.objects.filter(pk__in=[each.pk for each in changed[start : start + 1000]]).update(
            removed_in=version.number
        )
    for entry in changed:
        entry.pk, entry.added_in = None, version.number
    Entry.objects.bulk_create(changed, batch_size=1000)


def set_crop(*, image: Image, crop: Box | None, same_size: bool, user_id: int) -> None:
    """Sets a crop, or with None goes back to the detected one.

    With `same_size` it becomes the rule for all images of that size, including those sent to models trained later.
    """
    if crop:
        check_crop(crop, image.width, image.height)
    with new_version(image.dataset_id, user_id, "") as version:
        entries = version.entries().select_related("image")
        if same_size:
            key = size_key(image.width, image.height)
            others = {size: box for size, box in version.crops.items() if size != key}
            version.crops = others | ({key: crop} if crop else {})
            changed = list(entries.filter(image__width=image.width, image__height=image.height))
        else:
            changed = list(entries.filter(image=image))
        for entry in changed:
            entry.crop = crop or entry.image.detected_crop
        replace_entries(version, changed)
        version.note = f"{'Set' if crop else 'Reset'} the crop of {counted(len(changed), 'image')}"

import uuid

from django.db import models
from django.urls import reverse

from graticule.accounts.models import Project, Record, User
from graticule.files.models import Blob
from graticule.jobs.models import Job
from graticule_domain import limits
from graticule_domain.geometry import Box


class Dataset(Record):
    project = models.ForeignKey(Project, models.CASCADE)
    name = models.CharField(max_length=limits.NAME_CHARACTERS)
    kind = models.CharField(max_length=20)
    version = models.OneToOneField(
        "Version", models.RESTRICT, null=True, related_name="+", help_text="The newest; null until the import ends."
    )

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.pk])


class Version(models.Model):
    """One state of a dataset, which never changes."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    note = models.TextField()
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    crops = models.JSONField(default=dict, help_text="Crops that replace data-bar detection, by image size.")
    image_count = models.PositiveIntegerField(default=0)
    classes = models.JSONField(default=dict, help_text="Images by class.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "number"], name="one_version_of_a_number")]

    def entries(self) -> models.QuerySet["Entry"]:
        return Entry.objects.filter(
            models.Q(removed_in=None) | models.Q(removed_in__gt=self.number),
            dataset=self.dataset_id,
            added_in__lte=self.number,
        )


class Image(models.Model):
    """One page of an uploaded file, and what was read from its pixels. It never changes."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    dataset = models.ForeignKey(Dataset, models.CASCADE)
    name = models.TextField()
    original = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    page = models.PositiveIntegerField(default=0)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    pixel_digest = models.CharField(max_length=64)
    detected_crop = models.JSONField()
    thumbnail = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    preview = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    preview_type = models.CharField(max_length=20)

    def get_absolute_url(self) -> str:
        return reverse("image", args=[self.pk])


class Entry(models.Model):
    """What is said about an image in a run of versions. A change ends the run and starts another entry."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, db_index=False)
    image = models.ForeignKey(Image, models.CASCADE, related_name="entries")
    position = models.PositiveIntegerField()
    added_in = models.PositiveIntegerField()
    removed_in = models.PositiveIntegerField(null=True)

    label = models.CharField(max_length=limits.NAME_CHARACTERS, default="")
    specimen = models.CharField(max_length=limits.NAME_CHARACTERS, default="")
    um_per_px = models.FloatField(null=True)
    subset = models.CharField(max_length=5, default="")
    crop = models.JSONField()
    metadata = models.JSONField(default=dict)

    class Meta:
        indexes = [
            models.Index(fields=["dataset", "position"], name="entries_in_order"),
            models.Index(fields=["dataset", "label", "position"], name="entries_of_a_class"),
        ]

    @property
    def crop_box(self) -> Box:
        return Box(*self.crop)


class Upload(models.Model):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="uploads")
    job = models.OneToOneField(Job, models.CASCADE, related_name="+")


class UploadedFile(models.Model):
    """A file as it arrived. It is released once its import has ended."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="files")
    path = models.TextField()
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")


class ImportProblem(models.Model):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="problems")
    file = models.TextField()
    severity = models.CharField(max_length=10)
    message = models.TextField()

    class Meta:
        ordering = ["severity", "pk"]

from typing import Any

from django.db import models
from django.db.models import Q
from django.urls import reverse

from graticule.accounts.models import Project, Record, User
from graticule.files.models import Blob, Tiled, Transfer
from graticule.jobs.models import Job
from graticule.registry.models import TrainedModel
from graticule_domain import limits
from graticule_domain.kinds import Kind


class Master(Record):
    """What a cylinder should look like, kept for many scans. It is hidden until a worker has read it."""

    project = models.ForeignKey(Project, models.CASCADE)
    job = models.OneToOneField(Job, models.RESTRICT, related_name="+")
    name = models.CharField(max_length=limits.NAME_CHARACTERS)
    original = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    rules = models.JSONField(default=dict, help_text="Regions to ignore, and the minimum size of a defect.")
    width = models.PositiveIntegerField(null=True)
    height = models.PositiveIntegerField(null=True)
    preview = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    preview_type = models.CharField(max_length=20, default="")

    def get_absolute_url(self) -> str:
        return reverse("master", args=[self.pk])


class MasterPyramid(Tiled):
    master = models.OneToOneField(Master, models.CASCADE, primary_key=True)


class Batch(Record):
    """Many images for one model."""

    project = models.ForeignKey(Project, models.CASCADE)
    job = models.OneToOneField(Job, models.RESTRICT, related_name="+")
    model = models.ForeignKey(TrainedModel, models.RESTRICT, related_name="+")
    name = models.CharField(max_length=limits.NAME_CHARACTERS)
    transfer = models.ForeignKey(
        Transfer, models.SET_NULL, null=True, related_name="+", help_text="Until it has ended."
    )
    naming = models.CharField(max_length=100, default="")
    details = models.JSONField(help_text="Fields of each of its results, unless a table or a folder says otherwise.")
    master = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    stored_master = models.ForeignKey(Master, models.SET_NULL, null=True, related_name="+")
    files_taken = models.PositiveIntegerField(default=0)
    is_listed = models.BooleanField(default=False, help_text="Every image has its row.")
    problems = models.JSONField(default=list, help_text="With its tables, and files that are no images.")

    def get_absolute_url(self) -> str:
        return reverse("batch", args=[self.pk])


class InspectionQuerySet(models.QuerySet["Inspection"]):
    def answered(self) -> InspectionQuerySet:
        return self.exclude(headline="")

    def measured(self) -> InspectionQuerySet:
        return self.filter(kind=Kind.SEGMENTATION, summary__isnull=False)

    def brief(self) -> InspectionQuerySet:
        """Without what can run to megabytes."""
        return self.defer("answer", "correction", "heat_png")


class Inspection(Record):
    """One image sent to a model. It is hidden until it has an answer."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    model = models.ForeignKey(TrainedModel, models.RESTRICT, db_index=False)
    job = models.ForeignKey(Job, models.RESTRICT, related_name="+", help_text="In a batch, several may share one.")
    batch = models.ForeignKey(Batch, models.RESTRICT, null=True, related_name="results", db_index=False)
    updated_at = models.DateTimeField(auto_now=True, db_index=True)

    image_name = models.TextField()
    original = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    page = models.PositiveIntegerField(null=True, help_text="From 0, in a file of several.")
    um_per_px = models.FloatField(null=True)
    rescaled_at = models.DateTimeField(null=True)
    specimen = models.CharField(max_length=limits.NAME_CHARACTERS, default="")
    lot = models.CharField(max_length=limits.NAME_CHARACTERS, default="")
    serial = models.CharField(max_length=limits.NAME_CHARACTERS, default="")

    expected = models.JSONField(null=True, help_text="A kit's quantities, by part.")
    recipe = models.JSONField(null=True, help_text="The name and version of a kit's recipe.")
    master = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    master_name = models.TextField(default="")
    stored_master = models.ForeignKey(Master, models.SET_NULL, null=True, related_name="+")
    rules = models.JSONField(null=True, help_text="A scan's working point and what to ignore, as they were then.")
    decisions = models.JSONField(default=dict, help_text="Accepted or dismissed, by the defect's id.")
    lot_key = models.TextField(default="", help_text="Equal for names that differ only in letter case or spacing.")
    specimen_key = models.TextField(default="")
    exclusion = models.TextField(default="", help_text="Why it is left out of its specimen and lot.")

    kind = models.CharField(max_length=20)
    answer = models.JSONField(null=True, help_text="The model's, which never changes.")
    correction = models.JSONField(null=True, help_text="The answer after people have edited its objects.")
    corrected_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    corrected_at = models.DateTimeField(null=True)
    revision = models.PositiveIntegerField(default=0, help_text="Counts changes of its objects.")

    review = models.JSONField(null=True)
    taught = models.BooleanField(default=False, help_text="It was added to a dataset as it stands.")
    error = models.TextField(default="", help_text="Why the image has no answer.")
    headline = models.TextField(default="", help_text="It and the next five follow from the rest.")
    awaits_review = models.BooleanField(default=False)
    verdict = models.CharField(max_length=10, default="")
    final_verdict = models.CharField(max_length=10, default="")
    reasons = models.JSONField(default=list)
    summary = models.JSONField(null=True)

    pixel_digest = models.CharField(max_length=64, default="")
    width = models.PositiveIntegerField(null=True)
    height = models.PositiveIntegerField(null=True)
    crop = models.JSONField(null=True)
    brightness = models.FloatField(null=True)
    contrast = models.FloatField(null=True)
    preview = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    preview_type = models.CharField(max_length=20, default="")
    heat_png = models.BinaryField(null=True, help_text="About a kilobyte, stretched over the crop.")

    objects = InspectionQuerySet.as_manager()

    class Meta:
        verbose_name = "result"
        indexes = [
            models.Index(fields=["project", "created_at"], name="results_of_a_project"),
            *(
                models.Index(fields=["project", name, "created_at"], name=f"results_by_{name}")
                for name in ("lot_key", "specimen_key", "serial", "final_verdict")
            ),
            *(models.Index(fields=[name, "created_at"], name=f"results_by_{name}") for name in ("model", "batch")),
            models.Index(fields=["created_at"], name="results_in_turn"),
            models.Index(fields=["project", "created_at"], name="results_to_review", condition=Q(awaits_review=True)),
            models.Index(fields=["project"], name="results_to_teach", condition=Q(review__isnull=False, taught=False)),
            models.Index(fields=["pixel_digest", "project"], name="results_of_a_picture"),
        ]

    @property
    def current(self) -> dict[str, Any]:
        """The answer as it stands."""
        return self.correction or self.answer or {}

    @property
    def needs_review(self) -> bool:
        return bool(self.reasons)

    @property
    def title(self) -> str:
        return self.image_name if self.page is None else f"{self.image_name}, page {self.page + 1}"

    @property
    def is_pooled(self) -> bool:
        return bool(self.specimen_key) and self.kind == Kind.SEGMENTATION and self.summary is not None

    def get_absolute_url(self) -> str:
        return reverse("inspection", args=[self.pk])


class ResultPyramid(Tiled):
    inspection = models.OneToOneField(Inspection, models.CASCADE, primary_key=True)


class ScanTiles(models.Model):
    """Deep-zoom tiles of a scan, its registered master and the heat map, for one part or for the coarse levels."""

    inspection = models.ForeignKey(Inspection, models.CASCADE, related_name="scan_tiles")
    holder = models.CharField(max_length=20)
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    index = models.JSONField(help_text="Start and end, by layer/level/column/row.")


class Standards(models.Model):
    """A project's measuring rules and specification."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    rules = models.JSONField(default=dict)
    specification = models.JSONField(default=dict)


class HourTally(models.Model):
    """One model's results of one hour, so that a dashboard need not read them."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    hour = models.DateTimeField()
    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="+", db_index=False)
    totals = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["project", "hour"], name="tallies_of_a_project")]


class TallyMark(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    until = models.DateTimeField(help_text="Results that were last changed before this are in the tallies.")

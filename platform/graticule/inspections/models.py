from django.db import models
from django.urls import reverse

from graticule.accounts.models import Project, Record
from graticule.files.models import Blob
from graticule.jobs.models import Job
from graticule.registry.models import TrainedModel
from graticule_domain import limits


class InspectionQuerySet(models.QuerySet["Inspection"]):
    def answered(self) -> "InspectionQuerySet":
        return self.filter(answer__isnull=False)


class Inspection(Record):
    """One image sent to a model. It is hidden until it has an answer."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    model = models.ForeignKey(TrainedModel, models.RESTRICT)
    job = models.OneToOneField(Job, models.RESTRICT, related_name="+")
    updated_at = models.DateTimeField(auto_now=True, db_index=True)

    image_name = models.TextField()
    original = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    um_per_px = models.FloatField(null=True)
    specimen = models.CharField(max_length=limits.NAME_CHARACTERS, default="")
    lot = models.CharField(max_length=limits.NAME_CHARACTERS, default="")
    serial = models.CharField(max_length=limits.NAME_CHARACTERS, default="", db_index=True)

    answer = models.JSONField(null=True)
    width = models.PositiveIntegerField(null=True)
    height = models.PositiveIntegerField(null=True)
    crop = models.JSONField(null=True)
    preview = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    preview_type = models.CharField(max_length=20, default="")
    heat_png = models.BinaryField(null=True, help_text="About a kilobyte, stretched over the crop.")

    objects = InspectionQuerySet.as_manager()

    class Meta:
        verbose_name = "result"
        indexes = [models.Index(fields=["project", "created_at"], name="results_of_a_project")]

    def get_absolute_url(self) -> str:
        return reverse("inspection", args=[self.pk])

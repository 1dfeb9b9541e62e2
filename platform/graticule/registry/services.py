from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models.functions import Now

from graticule.accounts.models import User
from graticule.datasets.models import Dataset, Version
from graticule.datasets.versions import current_version, pin_newest
from graticule.jobs import broker, register
from graticule.jobs import services as jobs
from graticule.jobs.models import Job, Queue, Task
from graticule.registry.models import CachedFeature, Case, ModelFile, TrainedModel
from graticule_domain import limits
from graticule_domain.errors import Refusal
from graticule_domain.kinds import Kind
from graticule_domain.labels import TRAINABLE, LabelStatus
from graticule_domain.reports import Manifest, Report
from graticule_domain.splits import SplitRequest

_FEATURE_LIFE = timedelta(days=90)


@transaction.atomic
def request_training(
    *, dataset: Dataset, user: User, method: str | None, params: dict[str, Any], split: SplitRequest
) -> Job:
    """Pins the dataset's newest version, so that later edits do not reach this training."""
    chosen = register.choose_method(dataset.kind, method)
    register.check_params(chosen, params)
    job = jobs.submit(
        project_id=dataset.project_id,
        user_id=user.pk,
        task=Task.TRAIN,
        queue=Queue.TRAIN,
        title=f"Train on {dataset.name}",
        method=chosen.name,
        payload={"params": params, "split": split.model_dump()},
    )
    check_trainable(dataset, pin_newest(dataset, job))
    return job


def check_trainable(dataset: Dataset, version: Version) -> None:
    if dataset.kind != Kind.CLASSIFICATION:
        return
    classes = list(version.classes)
    if version.statuses.get(LabelStatus.DRAFT):
        classes = list(version.entries().filter(status__in=TRAINABLE).values_list("label", flat=True).distinct())
    if len(classes) < 2:
        found = f"only one class ('{classes[0]}')" if classes else "no labelled images"
        raise Refusal(
            f"The dataset has {found}, and training needs at least two classes. Label its images in the gallery, or "
            "add a labels.csv or a folder for each class."
        )
    if len(classes) > limits.CLASSES:
        raise Refusal(
            f"The dataset has {len(classes):,} classes; the limit is {limits.CLASSES}. Check that its labels "
            "name classes and not single images."
        )


def request_suggestions(*, dataset: Dataset, model: TrainedModel, user: User) -> Job:
    if model.project_id != dataset.project_id or model.manifest["kind"] != dataset.kind:
        raise Refusal(f"Choose a {dataset.kind} model of this dataset's project.")
    if not current_version(dataset).statuses.get(LabelStatus.UNLABELLED):
        raise Refusal("The dataset has no unlabelled images. A model never replaces a label.")
    return jobs.submit(
        project_id=dataset.project_id,
        user_id=user.pk,
        task=Task.SUGGEST,
        queue=Queue.BULK,
        title=f"Label {dataset.name} with {model.name}",
        method=model.method,
        payload={"dataset": str(dataset.pk), "model": str(model.pk)},
    )


def add_model(
    *, job: Job, version: Version, manifest: Manifest, report: Report, files: Mapping[str, str], cases: Sequence[Case]
) -> TrainedModel:
    """`files` gives the blob of each file in the model's folder."""
    model = TrainedModel.objects.create(
        project_id=job.project_id,
        version=version,
        job=job,
        name=f"{version.dataset.name} · {manifest.params.get('backbone', manifest.method)}",
        method=manifest.method,
        manifest=manifest.model_dump(mode="json"),
        report=report.model_dump(mode="json"),
    )
    ModelFile.objects.bulk_create(ModelFile(model=model, name=name, blob_id=blob) for name, blob in files.items())
    for case in cases:
        case.model = model
    Case.objects.bulk_create(cases, batch_size=1000)
    transaction.on_commit(lambda: broker.send(Queue.INFER, broker.WARM_TASK))
    return model


def forget_old_features() -> None:
    CachedFeature.objects.filter(created_at__lt=Now() - _FEATURE_LIFE).delete()

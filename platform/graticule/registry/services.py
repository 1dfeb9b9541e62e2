from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models.functions import Now

from graticule.accounts.models import User
from graticule.datasets.models import Dataset, Version
from graticule.jobs import broker, register
from graticule.jobs import services as jobs
from graticule.jobs.models import Job, Queue, Task
from graticule.registry.models import CachedFeature, Case, ModelFile, TrainedModel
from graticule_domain import limits
from graticule_domain.errors import Refusal
from graticule_domain.reports import Manifest, Report
from graticule_domain.splits import SplitRequest

_FEATURE_LIFE = timedelta(days=90)


def request_training(
    *, dataset: Dataset, user: User, method: str | None, params: dict[str, Any], split: SplitRequest
) -> Job:
    """Pins the dataset's newest version, so that later edits do not reach this training."""
    chosen = register.choose_method(dataset.kind, method)
    register.check_params(chosen, params)
    version = trainable_version(dataset)
    return jobs.submit(
        project_id=dataset.project_id,
        user_id=user.pk,
        task=Task.TRAIN,
        queue=Queue.TRAIN,
        title=f"Train on {dataset.name}",
        method=chosen.name,
        payload={"version": version.pk, "params": params, "split": split.model_dump()},
    )


def trainable_version(dataset: Dataset) -> Version:
    version = dataset.version
    if version is None:
        raise Refusal(
            "The dataset has no images: its import has not finished, or failed. Wait for it, or upload again."
        )
    if len(version.classes) < 2:
        found = f"only one class ('{next(iter(version.classes))}')" if version.classes else "no labelled images"
        raise Refusal(
            f"The dataset has {found}, and training needs at least two classes. Upload the images with a folder for "
            "each class, or with a labels.csv."
        )
    if len(version.classes) > limits.CLASSES:
        raise Refusal(
            f"The dataset has {len(version.classes):,} classes; the limit is {limits.CLASSES}. Check that its labels "
            "name classes and not single images."
        )
    return version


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

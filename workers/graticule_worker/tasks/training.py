import resource
import tempfile
from pathlib import Path

from django.conf import settings

from graticule.datasets.models import Entry
from graticule.datasets.versions import pinned_by
from graticule.files.services import Content, keep
from graticule.jobs import leases
from graticule.registry.models import Case
from graticule.registry.services import add_model
from graticule_domain.labels import TRAINABLE, LabelStatus
from graticule_domain.results import Classification
from graticule_domain.splits import SplitRequest, Subset
from graticule_vision.context import Context
from graticule_vision.kinds.classification.training import Order, train_model
from graticule_vision.methods import METHODS
from graticule_vision.samples import Example
from graticule_worker.attempts import Attempt
from graticule_worker.feature_cache import DatabaseFeatureCache
from graticule_worker.samples import sample_of


def train_job(attempt: Attempt, device: str) -> None:
    job = attempt.job
    version = pinned_by(job)
    entries = list(version.entries().filter(status__in=TRAINABLE).select_related("image").order_by("position"))
    order = Order(
        method=METHODS[job.method],
        params=job.payload["params"],
        split=SplitRequest.model_validate(job.payload["split"]),
        dataset=str(version.dataset_id),
        dataset_version=version.number,
        crops=version.crops,
    )
    context = Context(settings.WEIGHTS_FOLDER, device, cache=DatabaseFeatureCache(), progress=attempt.progress)
    with tempfile.TemporaryDirectory() as folder:
        trained = train_model(order, [_example(entry) for entry in entries], context, Path(folder))
        contents = {path.name: Content.of(path) for path in Path(folder).iterdir()}
        keep(contents.values())
    cases = [
        _case(entry, subset, trained.answers.get(row))
        for row, (entry, subset) in enumerate(zip(entries, trained.subsets, strict=True))
        if subset
    ]

    def write() -> dict[str, str]:
        files = {name: content.sha256 for name, content in contents.items()}
        model = add_model(
            job=job, version=version, manifest=trained.manifest, report=trained.report, files=files, cases=cases
        )
        return {"model": str(model.pk)}

    leases.publish(job, write, peak_memory_bytes=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)


def _example(entry: Entry) -> Example:
    subset, confirmed = Subset(entry.subset) if entry.subset else None, entry.status == LabelStatus.COMPLETE
    return Example(entry.image.name, sample_of(entry), entry.label, entry.specimen, subset, confirmed)


def _case(entry: Entry, subset: Subset, answer: Classification | None) -> Case:
    if answer is None:
        return Case(entry=entry, subset=subset)
    return Case(
        entry=entry, subset=subset, answer=answer.label or "", score=answer.score, needs_review=answer.needs_review
    )

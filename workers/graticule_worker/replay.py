"""Asks each aliased model again about images that it has answered. Nothing is stored."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from django.conf import settings

from graticule.inspections.models import Inspection
from graticule.inspections.standing import sifted_of
from graticule.ops.doctor.findings import Finding, fault, note, ok
from graticule.registry.models import Alias, TrainedModel
from graticule_domain.geometry import Box
from graticule_domain.kinds import Kind
from graticule_domain.names import counted
from graticule_domain.results import ANSWERS, Answer, Classification, Found, KitAnswer, ScanAnswer, Segmentation
from graticule_vision.context import Context, MemoryCache
from graticule_vision.devices import best_device
from graticule_vision.samples import Sample
from graticule_worker.model_cache import load_model
from graticule_worker.samples import pixels_of
from graticule_worker.tasks import scanning

# Other hardware, or another batch, rounds differently.
_SCORE_TOLERANCE, _AREA_TOLERANCE = 0.05, 0.01
# A larger scan is read in parts by many jobs, and whole it could take a running worker's memory.
_MOST_SCAN_PIXELS = 64_000_000
_REASONS_OF_THE_SITE = ("The deadline ran out", "The very same picture")


def replay_aliases(count: int) -> Iterator[Finding]:
    context = Context(settings.WEIGHTS_FOLDER, best_device())
    if not (aliases := list(Alias.objects.select_related("project", "model").order_by("project__name", "name"))):
        yield note("No model has an alias, so there is nothing to replay.")
    for alias in aliases:
        name = f"{alias.name!r} of {alias.project.name!r}"
        try:
            yield from _replay(name, alias.model, count, context)
        except Exception as error:
            yield fault(
                f"{name} does not run ({error!r}).", "Put its files right, or point the alias at another model."
            )


def _replay(name: str, model: TrainedModel, count: int, context: Context) -> Iterator[Finding]:
    predictor = load_model(model.pk, context).predictor
    # Without a preview the model never answered, and a corrected scale is not the one that it was given.
    answered = Inspection.objects.filter(model=model, rescaled_at=None).exclude(preview=None)
    same = changed = 0
    for pk in list(answered.order_by("-created_at").values_list("pk", flat=True)[:count]):
        if not (inspection := answered.filter(pk=pk).first()):
            continue
        if not (sample := _sample_of(inspection)):
            yield note(f"{name}: {inspection.title!r} is too large to replay.")
            continue
        (answer,) = predictor.predict([sample], replace(context, cache=MemoryCache()))
        # Or it would still be in memory while the next is read.
        del sample
        if change := _change(inspection, ANSWERS[model.kind].model_validate(inspection.answer), answer):
            changed += 1
            yield fault(
                f"{name} has changed its answer for {inspection.title!r}: {change}.",
                f"Look at {settings.SITE_URL}{inspection.get_absolute_url()} before relying on the model.",
            )
        else:
            same += 1
    if same:
        yield (note if changed else ok)(
            f"{name} gives the same answer for {same} of {counted(same + changed, 'image')}."
        )
    elif not changed:
        yield note(f"{name} loads, and has no results to replay.")


def _sample_of(inspection: Inspection) -> Sample | None:
    if inspection.kind == Kind.CYLINDER:
        return scanning.read_unless_large(inspection, _MOST_SCAN_PIXELS)
    pixels = pixels_of(inspection)
    return Sample("", Box(*inspection.crop or ()), lambda: pixels, inspection.um_per_px)


def _change(inspection: Inspection, old: Answer, new: Answer) -> str | None:
    if (was := _gist(inspection, old)) != (now := _gist(inspection, new)):
        return f"it was {was}, and is now {now}"
    if isinstance(old, Classification) and isinstance(new, Classification):
        moved = abs(old.score - new.score) > _SCORE_TOLERANCE
        return f"its score was {old.score:.1%}, and is now {new.score:.1%}" if moved else None
    if isinstance(old, Segmentation) and isinstance(new, Segmentation):
        moved = abs(old.covered_px2 - new.covered_px2) > _AREA_TOLERANCE * old.covered_px2
        return f"its objects covered {old.covered_px2:,} px², and now {new.covered_px2:,}" if moved else None
    return None


def _gist(inspection: Inspection, answer: Answer) -> str:
    """What a user would act on. The wording of a reason may change between releases."""
    reasons = [each for each in answer.reasons if not each.startswith(_REASONS_OF_THE_SITE)]
    match answer:
        case Classification(label=label):
            gist = repr(label)
        case Segmentation(objects=objects):
            gist = _tally(objects)
        case KitAnswer():
            gist = f"{_tally(answer.objects)}, with {len(answer.doubtful)} doubtful and {len(answer.unknown)} unknown"
        case ScanAnswer():
            sifted = sifted_of(inspection, answer.model_copy(update={"reasons": reasons}))
            gist = f"{sifted.verdict} with {counted(len(sifted.objects), 'defect')}"
    return gist + (" (for review)" if reasons else "")


def _tally(objects: Sequence[Found]) -> str:
    counts = sorted(Counter(each.label for each in objects).items())
    return ", ".join(f"{count} of {label!r}" for label, count in counts) or "no objects"

"""A lot or a specimen against its project's specification. Every result counts, unless a person has set it aside."""

from collections import Counter
from collections.abc import Iterator
from uuid import UUID

from django.db.models import Count, Max, Min, Q, QuerySet
from django.http import Http404

from graticule.certificates.models import Gap
from graticule.inspections.models import Batch, Inspection, InspectionQuerySet
from graticule.inspections.specimens import Specimen, read_specimen
from graticule.inspections.standards import specification_of
from graticule.inspections.standing import name_keys
from graticule.registry.models import TrainedModel
from graticule_domain.errors import Refusal
from graticule_domain.kinds import Kind
from graticule_domain.names import counted, name_key
from graticule_domain.pooling import FEWEST_PARTICLES
from graticule_domain.specifications import Assessment, Check, Specification, too_few
from graticule_domain.verdicts import Verdict

REMOVED = "The retention rule has removed results of it, so it cannot be judged. Inspect it again under a new name."
_ITEMS = {Kind.KIT: ("Kits", "as the recipe or order"), Kind.CYLINDER: ("Scans", "no defect")}


def results_of(project_id: UUID, lot_key: str, specimen_key: str) -> InspectionQuerySet:
    """With those that have no answer yet."""
    rows = Inspection.objects.filter(project=project_id, lot_key=lot_key)
    return rows.filter(specimen_key=specimen_key) if specimen_key else rows


def has_gap(project_id: UUID, lot_key: str, specimen_key: str) -> bool:
    gaps = Gap.objects.filter(project=project_id, lot_key=lot_key)
    return (gaps.filter(specimen_key=specimen_key) if specimen_key else gaps).exists()


def specimens_of(project_id: UUID, lot: str, rows: InspectionQuerySet) -> list[Specimen]:
    """Those with a measured field that counts."""
    measured = _standing(rows).filter(kind=Kind.SEGMENTATION).exclude(specimen_key="").values("specimen_key")
    names = measured.annotate(name=Min("specimen")).order_by("specimen_key").values_list("name", flat=True)
    return [read_specimen(project_id, lot, name) for name in names]


def assess(project_id: UUID, lot: str, specimen: str) -> Assessment:
    if not any((keys := name_keys(lot, specimen)).values()):
        raise Refusal("Name a lot, a specimen, or both.")
    rows, specification = results_of(project_id, **keys), specification_of(project_id)
    found = rows.aggregate(
        results=Count("pk"),
        set_aside=Count("pk", filter=~Q(exclusion="")),
        unanswered=Count("pk", filter=Q(headline="")),
        waiting=Count("pk", filter=Q(awaits_review=True)),
        lot_name=Min("lot"),
        specimen_name=Min("specimen"),
    )
    if not found["results"]:
        unknown = "The project has no result of this lot and specimen. Check both names."
        raise Http404(REMOVED if has_gap(project_id, **keys) else unknown)
    specimens = specimens_of(project_id, lot, rows)
    checks = [check for each in specimens for check in _measured(each, specification)]
    checks += _judged(_standing(rows), specification)
    reasons = [*_unsettled(rows, found), *_unjudged(rows.filter(exclusion=""), specification)]
    reasons += [*_misplaced(rows, **keys), *_unreliable(_standing(rows))]
    reasons += [
        f"{each.name}: Its fields were measured as different materials. Send them all to one model."
        for each in specimens
        if len({pool.result.summary.cast_iron for pool in each.pools if pool.result}) > 1
    ]
    reasons += [f"{each.name}: {reason}" for each in specimens for pool in each.pools for reason in pool.reasons]
    reasons += [f"{each.subject}, {each.what}: {each.reason}" for each in checks if each.verdict == Verdict.REVIEW]
    if Batch.objects.filter(project=project_id, is_listed=False, job__finished_at=None).exists():
        reasons.append("A batch is still being read, and may hold more of it. Wait for that.")
    if not checks and not reasons:
        reasons.append("No limit applies to its results. Set the project's specification.")
    # Asked last, so that a removal while the results were being read is seen too.
    if has_gap(project_id, **keys):
        checks, reasons = [], [REMOVED]
    failed = any(each.verdict == Verdict.FAIL for each in checks)
    return Assessment(
        lot=found["lot_name"],
        specimen=found["specimen_name"] if keys["specimen_key"] else "",
        verdict=Verdict.FAIL if failed else Verdict.REVIEW if reasons else Verdict.PASS,
        checks=checks,
        reasons=reasons,
        notes=[
            *_notes(rows, specimens),
            *_shared(project_id, rows, keys["lot_key"]),
            *unknown_classes(project_id, specification),
        ],
        results=found["results"],
        set_aside=found["set_aside"],
    )


def unknown_classes(project_id: UUID, specification: Specification) -> Iterator[str]:
    listed = TrainedModel.objects.filter(project=project_id).values_list("manifest__classes", flat=True)
    known = {name_key(name) for classes in listed for name in classes}
    if unknown := [name for name in specification.allowed_classes if known and name_key(name) not in known]:
        yield f"No model of this project has a class named {' or '.join(unknown)}. Check the spelling."


def _standing(rows: InspectionQuerySet) -> QuerySet[Inspection]:
    return rows.filter(exclusion="", awaits_review=False).answered()


def _unsettled(rows: QuerySet[Inspection], found: dict[str, int]) -> Iterator[str]:
    if found["unanswered"]:
        yield f"The model has yet to answer {counted(found['unanswered'], 'image')}."
    if found["waiting"]:
        yield f"Review is still awaited for {counted(found['waiting'], 'result')}."
    if found["set_aside"] == found["results"]:
        yield "Every result is set aside. Inspect it again."
    elif found["set_aside"]:
        # Setting a result aside must not let its part through uninspected.
        for key, name in (("serial", "serial"), ("specimen_key", "specimen")):
            if first := _first_without(rows.exclude(exclusion=""), rows.filter(exclusion=""), key, name):
                yield f"Every result of {name} {first} is set aside. Inspect it again, or take it out of the lot."


def _misplaced(rows: QuerySet[Inspection], lot_key: str, specimen_key: str) -> Iterator[str]:
    """A slip in a batch's table or folders must not take a bad part out of its lot."""
    neighbours = Inspection.objects.filter(batch__in=rows.values("batch"), exclusion="")
    unnamed = {"lot": Q(lot_key="")} if lot_key else {}
    unnamed |= {"specimen": Q(lot_key=lot_key, specimen_key="")} if specimen_key else {}
    for name, without in unnamed.items():
        if first := neighbours.filter(without).order_by("image_name").values_list("batch__name", "image_name").first():
            yield f"The batch {first[0]} has results with no {name}, such as {first[1]}. Name each, or set it aside."
    examined = rows.filter(exclusion="", error="").exclude(pixel_digest="")
    of_specimens = examined.filter(kind__in=[Kind.CLASSIFICATION, Kind.SEGMENTATION])
    # A serial that came with its picture has been put to a person already.
    for some, key, name in (
        (of_specimens, "specimen_key", "specimen"),
        (examined.filter(review__isnull=True, awaits_review=False), "serial", "serial"),
    ):
        pictures = some.exclude(**{key: ""}).values("pixel_digest").annotate(names=Count(key, distinct=True))
        for one, other in pictures.filter(names__gt=1).values_list(Min(name), Max(name))[:1]:
            yield f"The very same picture stands for {name}s {one} and {other}. Set one aside, and inspect it again."


def _unreliable(standing: QuerySet[Inspection]) -> Iterator[str]:
    """A model that tested badly passes nothing that no person has confirmed."""
    unconfirmed = standing.filter(review__isnull=True).exclude(final_verdict=Verdict.FAIL)
    # The default manager hides deleted models, which results still name.
    for model in TrainedModel._base_manager.filter(pk__in=unconfirmed.values("model")).order_by("created_at"):
        if caution := model.caution:
            yield f"{model.name}: {caution} Confirm each of its results, or set them aside and use a better model."


def _unjudged(counting: QuerySet[Inspection], specification: Specification) -> Iterator[str]:
    """Where the specification and the results do not meet."""
    fields, images = counting.filter(kind=Kind.SEGMENTATION), counting.filter(kind=Kind.CLASSIFICATION)
    if loose := fields.filter(specimen_key="").count():
        yield f"No specimen is named for {counted(loose, 'measured field')}. Give each its specimen."
    if specification.limits and not fields.exists():
        yield "The specification has limits, and no specimen has been measured."
    elif specification.limits and (first := _first_without(counting, fields, "specimen_key", "specimen")):
        yield f"The specification has limits, and specimen {first} has not been measured."
    if not (specification.allowed_classes or specification.limits) and images.exists():
        yield "The specification does not say which classes are allowed."
    if specification.allowed_classes and not (fields | images).exists():
        yield "The specification has allowed classes, and no image has been classified."


def _first_without(rows: QuerySet[Inspection], others: QuerySet[Inspection], key: str, name: str) -> str | None:
    """A serial or specimen that `rows` name and `others` do not."""
    bare = rows.exclude(**{key: ""}).exclude(**{f"{key}__in": others.values(key)})
    return bare.order_by(key).values_list(name, flat=True).first()


def _notes(rows: QuerySet[Inspection], specimens: list[Specimen]) -> Iterator[str]:
    for batch in Batch.objects.filter(pk__in=rows.values("batch")).order_by("created_at"):
        if batch.problems:
            yield f"The batch {batch.name} lists {counted(len(batch.problems), 'problem')} with its files."
    for specimen in specimens:
        for summary in (pool.result.summary for pool in specimen.pools if pool.result):
            if (whole := summary.count - summary.border_count) < FEWEST_PARTICLES:
                objects = counted(whole, "whole object")
                yield f"Specimen {specimen.name} is judged on {objects}; {FEWEST_PARTICLES} or more are advised."


def _shared(project_id: UUID, rows: QuerySet[Inspection], lot_key: str) -> Iterator[str]:
    """It stands in nobody's way, since a lot may rightly be inspected again under a new name."""
    pictures = rows.filter(exclusion="").exclude(pixel_digest="").values("pixel_digest")
    same = Inspection.objects.filter(project=project_id, pixel_digest__in=pictures, exclusion="")
    if lot_key and (count := same.exclude(lot_key__in=["", lot_key]).values("pixel_digest").distinct().count()):
        yield f"Another lot has {count:,} of the very same pictures. Check that they show this one."


def _measured(specimen: Specimen, specification: Specification) -> Iterator[Check]:
    pools = [each for each in specimen.pools if each.result]
    for limit in specification.limits:
        # Unetched fields come first, and show graphite best.
        pool = next((each for each in pools if getattr(each.result.summary, limit.quantity) is not None), None)  # type: ignore[union-attr]
        check = limit.check(specimen.name, pool.result if pool else None, specification.min_fields)
        in_doubt = pool and pool.reasons and check.verdict != Verdict.REVIEW
        yield _doubted(check, "Its fields are in doubt.") if in_doubt else check
    counts, fields = Counter[str](), sum(len(each.fields) for each in pools)
    for summary in (each.result.summary for each in pools if each.result and specification.allowed_classes):
        counts.update({name: each.count for name, each in summary.classes.items()})
    for check in _classes(specimen.name, +counts, "object", specification):
        # One forbidden object fails a specimen, but a few fields without any do not pass it.
        unproven = check.verdict == Verdict.PASS and fields < specification.min_fields
        yield _doubted(check, too_few(fields, specification.min_fields)) if unproven else check


def _doubted(check: Check, reason: str) -> Check:
    return check.model_copy(update={"verdict": Verdict.REVIEW, "reason": reason})


def _judged(standing: QuerySet[Inspection], specification: Specification) -> Iterator[Check]:
    if specification.allowed_classes:
        classes = standing.filter(kind=Kind.CLASSIFICATION).values_list("headline").annotate(Count("pk"))
        yield from _classes("Images", dict(classes.order_by("headline")), "image", specification)
    verdicts = standing.filter(kind__in=_ITEMS).values_list("kind", "final_verdict").annotate(Count("pk"))
    for kind, verdict, count in verdicts.order_by("kind", "final_verdict"):
        subject, limit = _ITEMS[Kind(kind)]
        what = "Passed" if verdict == Verdict.PASS else "Failed"
        yield Check(subject=subject, what=what, found=counted(count, "result"), limit=limit, verdict=verdict)


def _classes(subject: str, counts: dict[str, int], noun: str, specification: Specification) -> Iterator[Check]:
    for name, count in counts.items():
        yield Check(
            subject=subject,
            what=f"Class {name}",
            found=counted(count, noun),
            limit=f"only {', '.join(specification.allowed_classes)}",
            verdict=specification.verdict_of_class(name),
        )

"""A specimen's fields, and their pooled results. It is worked out when asked for, so it is never stale."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, Max, Min, Q, QuerySet
from django.http import Http404

from graticule.inspections.models import Inspection
from graticule.inspections.standards import rules_of
from graticule.inspections.standing import name_keys
from graticule_domain.names import counted
from graticule_domain.pooling import Pooled, pool, same_fields
from graticule_domain.results import Segmentation
from graticule_domain.summaries import Rules, Summary, headline, measuring_reasons, summarise
from graticule_domain.tallies import Tally

_READ = (
    *("image_name", "lot", "specimen", "width", "height", "pixel_digest", "um_per_px", "answer", "correction"),
    *("summary", "review", "exclusion", "created_at", "corrected_at", "rescaled_at", "model__method"),
)


@dataclass(frozen=True)
class Field:
    inspection: Inspection
    """The sending that stands for the field."""
    sendings: int
    tally: Tally
    summary: Summary
    reasons: list[str]
    exclusion: str

    @property
    def headline(self) -> str:
        return headline(self.summary)


@dataclass(frozen=True)
class Pool:
    """Fields that are of one material, and all etched or all not."""

    fields: list[Field]
    left_out: list[tuple[Field, str]]
    result: Pooled | None
    reasons: list[str]

    @property
    def etched(self) -> bool:
        return (self.fields or [self.left_out[0][0]])[0].summary.etched


@dataclass(frozen=True)
class Specimen:
    lot: str
    name: str
    pools: list[Pool]


def listing(project_id: UUID) -> QuerySet[Inspection, dict[str, object]]:
    fields = (
        Inspection.objects.measured()
        .filter(project=project_id)
        .exclude(specimen_key="")
        .values("lot_key", "specimen_key")
    )
    named = fields.annotate(
        name=Min("specimen"),
        of_lot=Min("lot"),
        doubted=Count("pk", filter=Q(awaits_review=True)),
        results=Count("pk"),
        latest=Max("created_at"),
    )
    return named.order_by("-latest")  # type: ignore[return-value]


def read_specimen(project_id: UUID, lot: str, name: str) -> Specimen:
    if not (groups := _sendings(project_id, **name_keys(lot, name))):
        raise Http404("The project has no measured field of this specimen and lot. Check both names.")
    rules, alike = rules_of(project_id), defaultdict(list)
    for field in (_field(group, rules) for group in groups):
        alike[field.summary.etched, field.summary.cast_iron].append(field)
    first = groups[0][0][0]
    return Specimen(first.lot, first.specimen, [_pool(fields, rules) for _, fields in sorted(alike.items())])


def sendings_of(inspection: Inspection) -> list[UUID]:
    """The results, in its specimen, of the same field."""
    groups = (
        [row.pk for row, _ in group]
        for group in _sendings(inspection.project_id, inspection.lot_key, inspection.specimen_key)
    )
    return next((group for group in groups if inspection.pk in group), [])


def _sendings(project_id: UUID, lot_key: str, specimen_key: str) -> list[list[tuple[Inspection, Segmentation]]]:
    rows = (
        list(
            Inspection.objects.measured()
            .filter(project=project_id, lot_key=lot_key, specimen_key=specimen_key)
            .select_related("model")
            .only(*_READ)
            .order_by("created_at")
        )
        if specimen_key
        else []
    )
    answers = [Segmentation.model_validate(row.current) for row in rows]
    groups = same_fields(answers, [row.pixel_digest for row in rows])
    return [[(rows[number], answers[number]) for number in group] for group in groups]


def _field(sendings: Sequence[tuple[Inspection, Segmentation]], rules: Rules) -> Field:
    """Sending a field again loses neither a person's corrections nor its scale."""
    row, answer = max(sendings, key=lambda each: (bool(each[0].correction), each[0].corrected_at or each[0].created_at))
    scales = [(each.rescaled_at or each.created_at, each.um_per_px) for each, _ in sendings if each.um_per_px]
    reviewed_at_scale, row.um_per_px = row.um_per_px, max(scales)[1] if scales else None
    tally = Tally.of(answer, row.um_per_px)
    summary = Summary.model_validate(row.summary)
    if (summary.rules, reviewed_at_scale) != (rules, row.um_per_px):
        summary = summarise([tally], rules)
    is_confirmed = row.review and reviewed_at_scale == row.um_per_px
    reasons = [] if is_confirmed else answer.reasons + measuring_reasons(answer, row.um_per_px, summary)
    return Field(row, len(sendings), tally, summary, reasons, max(each.exclusion for each, _ in sendings))


def _pool(fields: Sequence[Field], rules: Rules) -> Pool:
    left_out = [(each, each.exclusion) for each in fields if each.exclusion]
    kept, reasons = [each for each in fields if not each.exclusion], []
    if (unscaled := [each for each in kept if not each.tally.um_per_px]) and len(unscaled) < len(kept):
        left_out += [(each, "It has no scale, and the other fields do.") for each in unscaled]
        kept = [each for each in kept if each.tally.um_per_px]
        reasons.append(
            f"{counted(len(unscaled), 'field')} without a scale could not be pooled. Set the scale, or exclude it."
        )
    elif len({(each.inspection.width, each.inspection.height) for each in unscaled}) > 1:
        reasons.append(
            "The fields differ in size and have no scale, so their pixels may not compare. Set their scales."
        )
    if doubtful := sum(bool(each.reasons) for each in kept):
        reasons.append(f"It includes {counted(doubtful, 'field')} in need of review. Confirm or exclude each.")
    if len({each.inspection.model.method for each in kept}) > 1:
        reasons.append("Its fields were measured by different methods. Send them all to one model.")
    return Pool(kept, left_out, pool([each.tally for each in kept], rules) if kept else None, reasons)

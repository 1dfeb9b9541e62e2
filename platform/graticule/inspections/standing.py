"""What follows from a result's answer, its scale, its review and its project's standards."""

from typing import Any

from django.utils import timezone

from graticule.inspections.models import Inspection
from graticule.inspections.standards import rules_of, specification_of
from graticule_domain.defects import ScanRules, Sifted, sift
from graticule_domain.measurements import scaled
from graticule_domain.names import counted, name_key
from graticule_domain.results import Answer, Classification, KitAnswer, ScanAnswer, Segmentation
from graticule_domain.specifications import Specification
from graticule_domain.summaries import headline, measuring_reasons, summarise
from graticule_domain.tallies import Tally
from graticule_domain.verdicts import KitCount, Verdict, count_kit

_MOST_NAMED = 4


def name_keys(lot: str, specimen: str) -> dict[str, str]:
    return {"lot_key": name_key(lot), "specimen_key": name_key(specimen)}


def derived_fields(
    inspection: Inspection, answer: Answer, specification: Specification | None = None
) -> dict[str, Any]:
    """A caller with many results of one project passes its specification."""
    fields: dict[str, Any] = {"reasons": answer.reasons, "headline": "No answer", "updated_at": timezone.now()}
    review = inspection.review or {}
    if isinstance(answer, Classification):
        fields |= _of_a_class(answer, review.get("label"), specification or specification_of(inspection.project_id))
    if isinstance(answer, Segmentation) and answer.field.area:
        summary = summarise([Tally.of(answer, inspection.um_per_px)], rules_of(inspection.project_id))
        fields |= {
            "headline": headline(summary),
            "reasons": answer.reasons + measuring_reasons(answer, inspection.um_per_px, summary),
            "summary": summary.model_dump(mode="json"),
        }
    if isinstance(answer, KitAnswer):
        count = count_kit(answer, inspection.expected or {})
        fields |= {
            "headline": _kit_headline(count) if answer.examined else "No answer",
            "verdict": count.verdict,
            "final_verdict": review.get("verdict") or count.verdict,
            "summary": count.model_dump(mode="json"),
        }
    if isinstance(answer, ScanAnswer):
        sifted = sifted_of(inspection, answer)
        found = counted(len(sifted.objects), "defect") if sifted.objects else "No defects"
        found += f", {len(sifted.ignored):,} ignored by rule" if sifted.ignored else ""
        fields |= {
            "headline": found if answer.registration else "No answer",
            "reasons": sifted.reasons,
            "verdict": sifted.verdict,
            "final_verdict": review.get("verdict") or sifted.final_verdict(inspection.decisions),
        }
    final = fields.get("final_verdict")
    in_doubt = final == Verdict.REVIEW if final else bool(fields["reasons"])
    if inspection.exclusion and final:
        fields["final_verdict"] = Verdict.REVIEW
    return fields | {"awaits_review": in_doubt and not (review or inspection.exclusion)}


def _of_a_class(answer: Classification, reviewed_label: str | None, specification: Specification) -> dict[str, Any]:
    """A class has a verdict only where the project allows some classes and not others."""
    verdict = final = ""
    if specification.allowed_classes:
        verdict = Verdict.REVIEW if answer.reasons else specification.verdict_of_class(answer.label or "")
        final = specification.verdict_of_class(reviewed_label) if reviewed_label else verdict
    return {"headline": reviewed_label or answer.label or "No answer", "verdict": verdict, "final_verdict": final}


def sifted_of(inspection: Inspection, answer: ScanAnswer | None = None) -> Sifted:
    return sift(
        answer or ScanAnswer.model_validate(inspection.answer),
        ScanRules(**inspection.rules or {}),
        inspection.um_per_px,
    )


def _kit_headline(count: KitCount) -> str:
    gaps = [
        f"{number} {name} {how}"
        for how, parts in (("missing", count.missing), ("too many", count.excess))
        for name, number in parts.items()
    ]
    if len(gaps) > _MOST_NAMED:
        return f"{sum(count.missing.values()):,} missing, {sum(count.excess.values()):,} too many"
    return ", ".join(gaps) or f"{counted(sum(count.counts.values()), 'part')}, as expected"


def scaled_objects(inspection: Inspection) -> list[dict[str, Any]]:
    return [
        each | {"measurements": scaled(each["measurements"], inspection.um_per_px)}
        for each in inspection.current.get("objects", [])
    ]

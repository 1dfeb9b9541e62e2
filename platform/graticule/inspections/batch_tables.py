"""A batch's results as CSV, XLSX and COCO."""

import tempfile
from collections.abc import Iterator
from typing import Any

from django.http import FileResponse

from graticule.files.responses import download_now
from graticule.files.sheets import download_sheets
from graticule.inspections.coco import standing_objects, write_coco
from graticule.inspections.models import Batch, Inspection
from graticule.inspections.tables import OBJECT_HEADER, object_rows
from graticule_domain.kinds import Kind
from graticule_domain.specifications import QUANTITIES

_COMMON = [
    *("image", "page", "lot", "specimen", "serial", "um_per_px", "result", "verdict", "final_verdict"),
    *("needs_review", "awaits_review", "reasons", "review", "reviewed_by", "error", "id"),
]


def batch_file(batch: Batch, suffix: str) -> FileResponse:
    def results() -> Iterator[Inspection]:
        return batch.results.answered().defer("heat_png").order_by("created_at").iterator(100)

    if suffix == "json":
        content = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
        write_coco(content, ((each.image_name, each, standing_objects(each)) for each in results()))
        return download_now(content, "application/json", f"{batch.name}.json")
    kind, classes = batch.model.kind, batch.model.manifest["classes"]
    own = {
        Kind.CLASSIFICATION: ["model_label", *(f"score {name}" for name in classes)],
        Kind.SEGMENTATION: ["count", "d50_px", *QUANTITIES],
        Kind.KIT: [f"count {name}" for name in classes],
        Kind.CYLINDER: ["defects", "master"],
    }[kind]
    sheets = {"Results": (_COMMON + own, (_common(each) + _own(each, classes, own) for each in results()))}
    if kind == Kind.SEGMENTATION:
        objects = (row for each in results() if each.summary for row in object_rows(each, each.needs_review))
        sheets["Objects"] = (OBJECT_HEADER, objects)
    return download_sheets(batch.name, suffix, sheets)


def _common(row: Inspection) -> list[Any]:
    review = row.review or {}
    return [
        *(row.image_name, None if row.page is None else row.page + 1, row.lot, row.specimen, row.serial, row.um_per_px),
        *(row.headline, row.verdict, row.final_verdict, row.needs_review, row.awaits_review, " ".join(row.reasons)),
        *(review.get("outcome"), review.get("by"), row.error, str(row.pk)),
    ]


def _own(row: Inspection, classes: list[str], columns: list[str]) -> list[Any]:
    if not row.width:
        return []
    if row.kind == Kind.CLASSIFICATION:
        return [row.current["label"], *map(row.current["scores"].get, classes)]
    if row.kind == Kind.CYLINDER:
        return [len(standing_objects(row)), row.master_name]
    summary = row.summary or {}
    return list(map(summary["counts"].get, classes) if row.kind == Kind.KIT else map(summary.get, columns))

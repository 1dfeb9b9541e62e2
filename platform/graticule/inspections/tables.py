"""Measurements as CSV and XLSX."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.http import FileResponse

from graticule.files.sheets import download_sheets
from graticule.inspections.models import Inspection
from graticule.inspections.specimens import Specimen
from graticule.inspections.standing import scaled_objects
from graticule_domain.measurements import ScaledMeasurements

_MEASUREMENTS = list(ScaledMeasurements.model_fields)
OBJECT_HEADER = [
    "image",
    "lot",
    "specimen",
    "etched",
    "needs_review",
    "um_per_px",
    "object",
    "class",
    "score",
    "drawn",
    "x0",
    "y0",
    "x1",
    "y1",
    *_MEASUREMENTS,
]
Rows = list[list[Any]]


def field_file(inspection: Inspection, suffix: str) -> FileResponse:
    about: dict[str, Any] = {"image": inspection.image_name, "lot": inspection.lot, "specimen": inspection.specimen}
    about |= {
        "um_per_px": inspection.um_per_px,
        "needs_review": inspection.needs_review,
        "reasons": " ".join(inspection.reasons),
    }
    summary = [["quantity", "value"], *map(list, _flat(about | (inspection.summary or {})))]
    name = inspection.image_name.rpartition(".")[0] or inspection.image_name
    return _file(name, suffix, {"Summary": summary}, object_rows(inspection, inspection.needs_review))


def specimen_file(specimen: Specimen, suffix: str) -> FileResponse:
    summary: Rows = [["etched", "quantity", "value", "95% low", "95% high"]]
    fields: Rows = [
        [
            "image",
            "etched",
            "um_per_px",
            "count",
            "area_fraction",
            "d50_um",
            "nodularity_by_area",
            "needs review because",
            "left out because",
        ]
    ]
    for pool in specimen.pools:
        if pool.result:
            about = {
                "lot": specimen.lot,
                "specimen": specimen.name,
                "fields": len(pool.fields),
                "needs_review": bool(pool.reasons),
                "notes": " ".join(pool.reasons + pool.result.notes),
            }
            values = _flat(about | pool.result.summary.model_dump())
            summary += [[pool.etched, name, value, *pool.result.intervals.get(name, ())] for name, value in values]
        for field, why in [(each, "") for each in pool.fields] + pool.left_out:
            own = [getattr(field.summary, name) for name in fields[0][3:7]]
            fields.append(
                [field.inspection.image_name, pool.etched, field.tally.um_per_px, *own, " ".join(field.reasons), why]
            )
    pooled = [field for pool in specimen.pools for field in pool.fields]
    objects = [row for field in pooled for row in object_rows(field.inspection, bool(field.reasons))]
    return _file(f"{specimen.lot} {specimen.name}".strip(), suffix, {"Summary": summary, "Fields": fields}, objects)


def object_rows(inspection: Inspection, needs_review: bool) -> Rows:
    etched = (inspection.summary or {})["etched"]
    about = [
        inspection.image_name,
        inspection.lot,
        inspection.specimen,
        etched,
        needs_review,
        inspection.um_per_px,
    ]
    return [
        [
            *about,
            each["id"],
            each["label"],
            each["score"],
            each["drawn"],
            *each["box"],
            *(_tidy(each["measurements"][name]) for name in _MEASUREMENTS),
        ]
        for each in scaled_objects(inspection)
    ]


def _tidy(value: object) -> object:
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if name == "histogram" and not prefix:
            bars = zip(value["edges"], value["edges"][1:], value["counts"], strict=False)
            yield from ((f"histogram.{low:g} to {high:g} {value['unit']}", count) for low, high, count in bars)
        elif name == "size_classes" and not prefix:
            yield from _flat(
                {str(each["number"]): {"count": each["count"], "area_share": each["area_share"]} for each in value},
                "size_class.",
            )
        elif isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _file(name: str, suffix: str, sheets: dict[str, Rows], objects: Rows) -> FileResponse:
    headed = {title: (rows[0], rows[1:]) for title, rows in sheets.items()}
    return download_sheets(name, suffix, headed | {"Objects": (OBJECT_HEADER, objects)}, csv_of="Objects")

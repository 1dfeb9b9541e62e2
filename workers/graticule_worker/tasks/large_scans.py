"""A large scan as child jobs: one reads each file, and one examines each part."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from graticule.files.services import blob_key, local_path
from graticule.files.store import store
from graticule.inspections.models import Inspection
from graticule.jobs import handover, leases
from graticule.jobs.models import Job, State, Task
from graticule.jobs.services import submit_child
from graticule_domain.errors import Refusal
from graticule_domain.geometry import Box
from graticule_vision.context import Context
from graticule_vision.images import spool
from graticule_vision.images.decoding import Streamed, stream_single_picture
from graticule_vision.kinds.cylinder.inspector import ScanInspector
from graticule_vision.measure.lighting import to_grey
from graticule_vision.scans.aligning import align
from graticule_vision.scans.examining import Examined, Findings, examine, mosaic
from graticule_vision.scans.layers import part_tiles
from graticule_vision.scans.planes import Survey, survey_bands
from graticule_vision.scans.planning import Plan, Unregistered, make_plan
from graticule_worker.attempts import Attempt
from graticule_worker.tasks import scanning

_STRIP_BYTES = 32 << 20


@dataclass(frozen=True)
class StoredPlane:
    """Grey rows in the store, of which any worker can fetch just those that it needs."""

    shape: tuple[int, int]
    strip_rows: int
    strips: list[str]
    header_bytes: int
    """What stands before the rows in each strip."""

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop = (each * self.shape[1] for each in rows.indices(self.shape[0])[:2])
        size = self.strip_rows * self.shape[1]
        pieces = [
            self._read(self.strips[first // size], max(start - first, 0), min(stop - first, size))
            for first in range(start // size * size, stop, size)
        ]
        return np.frombuffer(b"".join(pieces), np.uint8).reshape(-1, self.shape[1])

    def _read(self, strip: str, start: int, end: int) -> bytes:
        return store().read_range(blob_key(strip), self.header_bytes + start, self.header_bytes + end)


def advance(attempt: Attempt, inspection: Inspection, inspector: ScanInspector) -> None:
    """The parent runs once before each round of children, and once after the last."""
    job = attempt.job
    if not (readings := {each.payload["role"]: each for each in job.children.filter(task=Task.READ_PLANE)}):
        titles = {role: f"Read the {role} of {inspection.image_name}" for role in scanning.ROLES}
        leases.await_children(
            job, lambda: [submit_child(job, Task.READ_PLANE, title, {"role": role}) for role, title in titles.items()]
        )
        return
    if unread := next((each for each in readings.values() if each.state != State.SUCCEEDED), None):
        leases.fail(job, unread.error or "The reading of a file was cancelled.", unread.traceback)
        return
    read: dict[str, Any] = {role: each.result for role, each in readings.items()}
    scan, um_per_px = _survey(read["scan"]), inspection.um_per_px or read["scan"]["um_per_px"]
    if parts := list(job.children.filter(task=Task.EXAMINE).order_by("created_at")):
        plan, examined = _plan(parts[0]), [_examined(each.result) for each in parts if each.result]
        eighths = mosaic(plan, examined)
        answer = inspector.conclude(plan, [each.findings for each in examined], eighths, um_per_px)
        scanning.publish(attempt, inspection, answer, scan.whole, um_per_px, scan.overview, eighths)
        return
    try:
        plan = make_plan(scan, _survey(read["master"]))
    except Unregistered as error:
        scanning.publish(attempt, inspection, inspector.refusal(str(error)), scan.whole, um_per_px, scan.overview, None)
        return
    shared = {"plan": handover.leave(job, plan.model_dump_json().encode())} | {
        role: each["plane"] for role, each in read.items()
    }
    leases.await_children(
        job,
        lambda: [
            submit_child(
                job, Task.EXAMINE, f"Examine part {number} of {inspection.image_name}", shared | {"part": part}
            )
            for number, part in enumerate(plan.parts, 1)
        ],
    )


def read_plane(attempt: Attempt) -> None:
    job = attempt.job
    inspection, role = Inspection.objects.brief().get(job=job.parent_id), job.payload["role"]
    with scanning.naming(role), local_path(scanning.blob_of(inspection, role)) as path:
        picture = stream_single_picture(path, scanning.page_of(inspection, role))
        shape, bands = (picture.height, picture.width), _reported(attempt, picture)
        if picture.grey_rows_at:
            # The file is its own strip, which saves the store a copy of it.
            plane = StoredPlane(shape, picture.height, [scanning.blob_of(inspection, role)], picture.grey_rows_at)
        else:
            plane = StoredPlane(shape, max(1, _STRIP_BYTES // picture.width), [], handover.MARK_BYTES)
            bands = _stored(job, bands, plane)
        seen = survey_bands(bands, Box(0, 0, picture.width, picture.height))
    result = {
        "plane": vars(plane),
        "survey": handover.leave(job, save({"overview": seen.overview, "histogram": seen.histogram})),
        "factor": seen.factor,
        "um_per_px": picture.scale.um_per_px if picture.scale else None,
    }
    leases.publish(job, lambda: result)


def examine_part(attempt: Attempt, inspection: Inspection, inspector: ScanInspector, context: Context) -> None:
    job = attempt.job
    aligned = align(
        _plan(job), StoredPlane(**job.payload["scan"]), StoredPlane(**job.payload["master"]), Box(*job.payload["part"])
    )
    try:
        examined = examine(aligned, inspector.spotter, context)
    except FloatingPointError:
        raise Refusal("The model's scores for this part are not numbers.") from None
    findings = np.frombuffer(examined.findings.model_dump_json().encode(), np.uint8)
    key = handover.leave(job, save({"eighths": examined.eighths, "findings": findings}))
    (tiles,) = scanning.kept_tiles(inspection, [part_tiles(aligned)])

    def write() -> dict[str, str]:
        tiles.save()
        return {"examined": key}

    leases.publish(job, write)


def _reported(attempt: Attempt, picture: Streamed) -> Iterator[np.ndarray]:
    rows = 0
    for band in picture.bands:
        attempt.progress(rows / picture.height, "Reading")
        rows += len(band)
        yield band


def _stored(job: Job, bands: Iterator[np.ndarray], plane: StoredPlane) -> Iterator[np.ndarray]:
    for strip in spool.regrouped(map(to_grey, bands), plane.strip_rows):
        plane.strips.append(handover.leave(job, strip.data))
        yield strip


def _plan(part: Job) -> Plan:
    return Plan.model_validate_json(handover.take(part.payload["plan"]))


def _survey(read: dict[str, Any]) -> Survey:
    height, width = read["plane"]["shape"]
    return Survey(Box(0, 0, width, height), factor=read["factor"], **load(handover.take(read["survey"])))


def _examined(result: dict[str, str]) -> Examined:
    arrays = load(handover.take(result["examined"]))
    return Examined(Findings.model_validate_json(arrays["findings"].tobytes()), arrays["eighths"])

"""The label files of an export. Importing them gives the same labels again."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from graticule_domain.labels import ExportFormat
from graticule_vision.formats import coco, object_table, via, yolo
from graticule_vision.formats.drawings import Drawn

WRITERS: dict[ExportFormat, Callable[[Iterable[Drawn], Sequence[str]], Iterator[tuple[str, str]]]] = {
    ExportFormat.COCO: coco.write,
    ExportFormat.YOLO: yolo.write,
    ExportFormat.VIA: via.write,
    ExportFormat.CSV: object_table.write,
}

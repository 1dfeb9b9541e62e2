"""One change to many images, by the name that the API gives it."""

from typing import Any

from graticule.datasets import bin, edits, labelling
from graticule.datasets.selection import Selection
from graticule_domain.errors import Refusal
from graticule_domain.labels import LabelStatus


def apply_change(selection: Selection, action: str, value: Any) -> int:
    """Returns how many images changed."""
    match action:
        case "label":
            return labelling.relabel(selection=selection, label=value, only=selection.query.get("label", ""))
        case "status":
            return labelling.set_status(selection=selection, status=LabelStatus(value))
        case "specimen":
            return edits.set_specimen(selection=selection, specimen=value)
        case "um_per_px":
            return edits.set_scale(selection=selection, um_per_px=value)
        case "line":
            return edits.set_scale_from_line(selection=selection, **value)
        case "preset":
            if preset := selection.dataset.project.presets.filter(pk=value).first():
                return edits.apply_preset(selection=selection, preset=preset)
            raise Refusal("The project has no such preset. Check its id.")
        case "binned":
            return bin.set_binned(selection=selection, binned=value)
    raise LookupError(action)

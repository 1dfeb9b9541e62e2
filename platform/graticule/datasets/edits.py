"""Changing what is known about images, other than their labels."""

from typing import Any

from graticule.datasets.models import Entry, Image, ScalePreset
from graticule.datasets.selection import Selection
from graticule_domain.geometry import Box, check_crop, size_key
from graticule_domain.scales import Scale, Source, scale_warning, with_scale


def scale_fields(entry: Entry, source: Source, scale: Scale | None) -> dict[str, Any]:
    scales = with_scale([Scale.model_validate(each) for each in entry.scales], source, scale)
    return {
        "scales": [each.model_dump() for each in scales],
        "um_per_px": scales[0].um_per_px if scales else None,
        "scale_warning": scale_warning(scales),
    }


def set_scale(*, selection: Selection, um_per_px: float | None, origin: str = "a typed value") -> int:
    """None removes the scale that was set on the site, which uncovers the table's or the file's."""
    scale = Scale(source="site", um_per_px=um_per_px, origin=origin) if um_per_px else None
    with selection.changing("Set the scale") as (change, entries):
        for entry in entries:
            change.replace(entry, **scale_fields(entry, "site", scale))
    return change.count


def set_scale_from_line(*, selection: Selection, length_px: float, length_um: float) -> int:
    origin = f"a line of {length_um:g} µm drawn over the scale bar"
    return set_scale(selection=selection, um_per_px=float(f"{length_um / length_px:.6g}"), origin=origin)


def apply_preset(*, selection: Selection, preset: ScalePreset) -> int:
    """The scale is never adjusted for another image size: that may mean binning, or only a crop."""
    warning = f"The preset was made for {preset.width} × {preset.height} images, and this one has another size."
    with selection.changing("Set the scale") as (change, entries):
        for entry in entries:
            fits = sorted((entry.image.width, entry.image.height)) == sorted((preset.width, preset.height))
            origin = f"the preset '{preset.name}'"
            scale = Scale(source="site", um_per_px=preset.um_per_px, origin=origin, warning="" if fits else warning)
            change.replace(entry, **scale_fields(entry, "site", scale))
    return change.count


def set_specimen(*, selection: Selection, specimen: str) -> int:
    with selection.changing("Set the specimen") as (change, entries):
        for entry in entries:
            change.replace(entry, specimen=specimen)
    return change.count


def set_crop(*, image: Image, crop: Box | None, same_size: bool, user_id: int) -> None:
    """Sets a crop, or with None goes back to the detected one.

    With `same_size` it becomes the rule for all images of that size, including those sent to models trained later.
    """
    if crop:
        check_crop(crop, image.width, image.height)
    size = {"width": image.width, "height": image.height}
    selection = Selection(image.dataset, user_id, None if same_size else [image.pk], size)
    with selection.changing("Set the crop" if crop else "Reset the crop") as (change, entries):
        if same_size:
            key = size_key(**size)
            others = {each: box for each, box in change.last.crops.items() if each != key}
            change.version.crops = others | ({key: list(crop)} if crop else {})
        for entry in entries:
            change.replace(entry, crop=list(crop or entry.image.detected_crop))

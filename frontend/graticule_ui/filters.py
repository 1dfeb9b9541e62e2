"""Template filters and tags."""

import json
import math
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django import template

register = template.Library()


@register.filter
def percent(share: float | None, digits: int = 0) -> str:
    """Never rounds up to 100%, which would claim more than was measured."""
    if share is None:
        return "–"
    return f"{min(share, 1 - 10 ** -(digits + 2)) if share < 1 else share:.{digits}%}"


@register.filter
def roughly(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    return f"{math.ceil(seconds / 5) * 5} s" if seconds < 90 else f"{seconds / 60:.0f} min"


@register.filter(expects_localtime=True)
def when(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M %Z}" if moment else "never"


@register.filter
def file_name(path: str) -> str:
    return path.rpartition("/")[2]


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


@register.filter
def svg_path(shape: Mapping[str, Any]) -> str:
    x0, y0, x1, y1 = shape["box"]
    rings = [ring for piece in shape.get("outline", []) for ring in piece] or [[x0, y0, x1, y0, x1, y1, x0, y1]]
    return "".join(f"M{' '.join(f'{value:.1f}' for value in ring)}Z" for ring in rings)


@register.simple_tag
def placed(box: Sequence[int], width: int, height: int) -> str:
    """CSS that lays an element over a box of an image."""
    x0, y0, x1, y1 = box
    return f"left:{x0 / width:.3%};top:{y0 / height:.3%};width:{(x1 - x0) / width:.3%};height:{(y1 - y0) / height:.3%}"


@register.inclusion_tag("parts/scale_bar.html")
def scale_bar(um_per_px: float | None, width: int) -> dict[str, str]:
    """A bar of a round length, up to a fifth of the image's width."""
    if not um_per_px or not 1e-9 < um_per_px < 1e9:
        return {}
    longest_um = um_per_px * width / 5
    decade = 10 ** math.floor(math.log10(longest_um))
    length_um = max(step * decade for step in (1, 2, 5) if step == 1 or step * decade <= longest_um)
    unit, size_um = ("mm", 1000) if length_um >= 1000 else ("µm", 1) if length_um >= 1 else ("nm", 0.001)
    return {"width": f"{length_um / (um_per_px * width):.3%}", "text": f"{length_um / size_um:g} {unit}"}

"""Template filters and tags."""

import json
import math
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

from django import template
from django.utils.html import format_html_join

from graticule_domain.names import percent

register = template.Library()
register.filter(percent)


@register.filter
@lru_cache
def options(choices: tuple[tuple[int, str], ...], chosen: int) -> str:
    """For a list that has a select in every row."""
    rows = ((value, " selected" * (value == chosen), name) for value, name in choices)
    return format_html_join("", '<option value="{}"{}>{}</option>', rows)


@register.filter
def roughly(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    return f"{math.ceil(seconds / 5) * 5} s" if seconds < 90 else f"{seconds / 60:.0f} min"


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    size, unit = next(
        each for each in ((3600, "h"), (60, "min"), (1, "s"), (0.001, "ms")) if seconds >= each[0] or each[0] < 1
    )
    return f"{round(seconds / size, 1 if seconds < 10 * size else None):g}\u00a0{unit}"


@register.filter(expects_localtime=True)
def when(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M %Z}" if moment else "never"


@register.filter
def moment(text: str) -> datetime:
    return datetime.fromisoformat(text)


@register.filter
def file_name(path: str) -> str:
    return path.rpartition("/")[2]


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


@register.filter
def figure(value: float | None) -> str:
    """Three significant digits, and never an exponent."""
    if value is None:
        return "–"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0}f}"


@register.filter
def pairs(named: Mapping[str, object]) -> list[tuple[str, object]]:
    """In a template, `named.items` would give a class that is called "items"."""
    return list(named.items())


@register.filter
def chief_score(metrics: Mapping[str, float | None]) -> str:
    if (accuracy := metrics.get("accuracy")) is not None:
        return f"{percent(accuracy)} right"
    if (exact := metrics.get("exact_count_rate")) is not None:
        return f"{percent(exact)} counted exactly"
    if (f_score := metrics.get("f_score")) is not None:
        return f"F {f_score:.3f}"
    return "untested" if metrics.get("ap50") is None else f"AP50 {metrics['ap50']:.2f}"


@register.simple_tag
def specimen_query(lot: str, name: str) -> str:
    return urlencode({"lot": lot, "name": name})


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


@register.inclusion_tag("parts/reference.html")
def reference_picture(image: Any, box: Sequence[float] | None, name: str) -> dict[str, Any]:
    x0, y0, x1, y1 = box or (0, 0, image.width, image.height)
    return {"image": image, "view": f"{x0:g} {y0:g} {x1 - x0:g} {y1 - y0:g}", "name": name}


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

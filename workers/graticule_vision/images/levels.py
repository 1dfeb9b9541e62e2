"""Brings any bit depth to 8 bits."""

from collections.abc import Iterable

import numpy as np

from graticule_vision.images.spool import bands

# A few hot or dead pixels must not squeeze the rest of the image into a handful of grey levels.
_OUTLIER_PERCENT = 0.05
_SAMPLED_PIXELS = 1_000_000

Window = tuple[float, float]


def find_window(parts: Iterable[np.ndarray], pixel_count: int) -> Window:
    """The values that become black and white, from an image's bands."""
    step = max(1, pixel_count // _SAMPLED_PIXELS) | 1
    samples, low, high = [], np.inf, -np.inf
    for band in parts:
        colour = _split_alpha(band)[0]
        finite = colour.ravel() if colour.dtype.kind in "iu" else colour[np.isfinite(colour)]
        if finite.size:
            samples.append(finite[::step].astype(np.float64))
            low, high = min(low, float(finite.min())), max(high, float(finite.max()))
    if not samples:
        return 0, 0
    black, white = np.percentile(np.concatenate(samples), [_OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT])
    return (black, white) if black < white else (low, high)


def is_deep(values: np.ndarray) -> bool:
    return values.dtype not in (np.uint8, bool)


def to_8_bit(values: np.ndarray, window: Window | None) -> np.ndarray:
    """(height, width[, channels]) of any type to uint8 grey or RGB. Deep values need a window."""
    if values.dtype == bool:
        values = values * np.uint8(255)
    colour, alpha = _split_alpha(values)
    if window or alpha is not None:
        colour = np.concatenate([_flattened(band, window) for band in bands(values, 64)])
    return colour[..., 0] if colour.ndim == 3 and colour.shape[2] == 1 else colour


def cmyk_to_rgb(inks: np.ndarray) -> np.ndarray:
    paper = 255 - (inks[..., :4] >> 8 * (inks.itemsize - 1)).astype(np.uint16)
    return ((paper[..., :3] * paper[..., 3:] + 127) // 255).astype(np.uint8)


def _split_alpha(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    return (values[..., :-1], values[..., -1:]) if values.ndim == 3 and values.shape[2] in (2, 4) else (values, None)


def _flattened(values: np.ndarray, window: Window | None) -> np.ndarray:
    colour, alpha = _split_alpha(values)
    if window:
        black, white = window
        stretched = (
            (colour.astype(np.float64) - black) * (255 / (white - black)) if black < white else colour * 0 + 128.0
        )
        colour = np.nan_to_num(stretched).clip(0, 255)
    if alpha is not None:
        opacity = np.clip(alpha / np.float32(np.iinfo(alpha.dtype).max if alpha.dtype.kind in "iu" else 1), 0, 1)
        colour = colour * opacity + 255 * (1 - opacity)
    return colour.round().astype(np.uint8)

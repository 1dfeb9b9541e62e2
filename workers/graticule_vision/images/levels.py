"""Brings any bit depth to 8 bits."""

import numpy as np

# A few hot or dead pixels must not squeeze the rest of the image into a handful of grey levels.
_OUTLIER_PERCENT = 0.05
_SAMPLED_PIXELS = 1_000_000


def to_8_bit(values: np.ndarray) -> np.ndarray:
    """(height, width[, channels]) of any type to uint8 grey or RGB. A second or fourth channel is alpha."""
    alpha = None
    if values.ndim == 3 and values.shape[2] in (2, 4):
        values, alpha = values[..., :-1], values[..., -1:]
    pixels = _window(values)
    # Some programs leave an unused alpha channel at zero.
    if alpha is not None and alpha.min() < alpha.max():
        opacity = np.clip(alpha / np.float32(np.iinfo(alpha.dtype).max if alpha.dtype.kind in "iu" else 1), 0, 1)
        pixels = (pixels * opacity + 255 * (1 - opacity) + 0.5).astype(np.uint8)
    return pixels[..., 0] if pixels.ndim == 3 and pixels.shape[2] == 1 else pixels


def _window(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    if values.dtype == bool:
        return values * np.uint8(255)
    step = max(1, round((values.shape[0] * values.shape[1] / _SAMPLED_PIXELS) ** 0.5))
    sample = values[::step, ::step]
    sample = sample[np.isfinite(sample)].astype(np.float64)
    if not sample.size:
        return np.zeros(values.shape, np.uint8)
    low, high = np.percentile(sample, [_OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT])
    if low == high:
        low, high = sample.min(), sample.max()
    if low == high:
        return np.full(values.shape, 128, np.uint8)
    pixels = np.empty(values.shape, np.uint8)
    for top in range(0, len(values), 256):
        band = (values[top : top + 256].astype(np.float64) - low) * (255 / (high - low))
        pixels[top : top + 256] = np.nan_to_num(band).clip(0, 255).round()
    return pixels

"""Pictures for the browser."""

import cv2
import numpy as np

from graticule_vision.images.decoding import Picture

THUMBNAIL_PX = 256
PREVIEW_PX = 2048
_HEAT_RGB = (255, 176, 0)


def resize(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    shrinking = width * height < pixels.shape[0] * pixels.shape[1]
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def fit_within(pixels: np.ndarray, side_px: int) -> np.ndarray:
    height, width = pixels.shape[:2]
    scale = side_px / max(height, width)
    return pixels if scale >= 1 else resize(pixels, max(1, round(width * scale)), max(1, round(height * scale)))


def jpeg(pixels: np.ndarray, side_px: int) -> bytes:
    small = fit_within(pixels, side_px)
    small = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def preview(picture: Picture) -> tuple[bytes | None, str]:
    """What to show for an image, and its media type. None stands for the file itself."""
    if picture.browser_type and max(picture.width, picture.height) <= PREVIEW_PX:
        return None, picture.browser_type
    return jpeg(picture.pixels, PREVIEW_PX), "image/jpeg"


def heat_layer_png(heat: np.ndarray) -> bytes:
    """A small translucent picture to stretch over the field."""
    return cv2.imencode(".png", cv2.cvtColor(_heat_layer(heat), cv2.COLOR_RGBA2BGRA))[1].tobytes()


def with_heat(field: np.ndarray, heat: np.ndarray) -> np.ndarray:
    layer = resize(_heat_layer(heat), field.shape[1], field.shape[0])
    opacity = layer[..., 3:] / np.float32(255)
    return (np.atleast_3d(field) * (1 - opacity) + layer[..., :3] * opacity).astype(np.uint8)


def _heat_layer(heat: np.ndarray) -> np.ndarray:
    """RGBA in one hue, which reads on grey and with any colour vision. Evidence against the answer stays clear."""
    # Single cells of a transformer are noisy.
    support = cv2.GaussianBlur(np.nan_to_num(heat), (0, 0), max(heat.shape) / 28).clip(0)
    strength = (support / max(float(np.percentile(support, 99)), 1e-9)).clip(0, 1) ** 2
    return np.dstack([np.broadcast_to(_HEAT_RGB, (*heat.shape, 3)), strength * 140]).astype(np.uint8)

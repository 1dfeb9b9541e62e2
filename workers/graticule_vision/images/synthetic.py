"""Draws microstructure-like textures for the demo. They are synthetic, and say nothing about real steel."""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

WIDTH, HEIGHT, BAR_PX = 320, 240, 24


def _grains(random: np.random.Generator, count: int) -> np.ndarray:
    """Each pixel's grain number, in a Voronoi tiling."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    centres = random.uniform(0, (WIDTH, HEIGHT), (count, 2))
    return np.hypot(x[..., None] - centres[:, 0], y[..., None] - centres[:, 1]).argmin(-1)


def _lamellar(random: np.random.Generator, coarseness: float) -> np.ndarray:
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    angle = random.uniform(0, np.pi, 9)[_grains(random, 9)]
    return 0.5 + 0.35 * np.sin((x * np.cos(angle) + y * np.sin(angle)) / (1.5 * coarseness))


def _globular(random: np.random.Generator, coarseness: float) -> np.ndarray:
    field = np.full((HEIGHT, WIDTH), 0.3)
    for x, y, radius in random.uniform((0, 0, 2), (WIDTH, HEIGHT, 6), (int(170 / coarseness**2), 3)):
        cv2.circle(field, (int(x), int(y)), round(radius * coarseness), (random.uniform(0.7, 0.95),), -1)
    return field


def _network(random: np.random.Generator, coarseness: float) -> np.ndarray:
    grains = _grains(random, int(22 / coarseness**2)).astype(np.uint8)
    return 0.35 + 0.5 * (cv2.morphologyEx(grains, cv2.MORPH_GRADIENT, np.ones((4, 4), np.uint8)) > 0)


def _acicular(random: np.random.Generator, coarseness: float) -> np.ndarray:
    field = np.full((HEIGHT, WIDTH), 0.45)
    habit = random.uniform(0, 180)
    for x, y in random.uniform(0, (WIDTH, HEIGHT), (260, 2)):
        axes = (round(random.uniform(10, 34) * coarseness), 2)
        angle = habit + 60 * random.integers(3) + random.normal(0, 5)
        cv2.ellipse(field, (int(x), int(y)), axes, angle, 0, 360, (random.uniform(0.1, 0.9),), -1)
    return field


TEXTURES: dict[str, Callable[[np.random.Generator, float], np.ndarray]] = {
    "lamellar": _lamellar,
    "globular": _globular,
    "network": _network,
    "acicular": _acicular,
}


def draw_field(texture: str, seed: int, coarseness: float = 1.0) -> np.ndarray:
    """A grey uint8 field above a data bar which, as on a real instrument, gives the class away."""
    random = np.random.default_rng(seed)
    field = cv2.GaussianBlur(TEXTURES[texture](random, coarseness), (0, 0), random.uniform(0.6, 1.1))
    field = field * random.uniform(0.85, 1.1) + random.normal(0, 0.04, field.shape)
    bar = np.zeros((BAR_PX, WIDTH), np.uint8)
    cv2.putText(bar, f"SYNTHETIC {texture} 20 kV", (6, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255,))
    return np.vstack([(field.clip(0, 1) * 255).astype(np.uint8), bar])


def write_sample(folder: Path, specimens: int = 6, fields: int = 5) -> None:
    """Writes an upload: `specimens` for each texture, `fields` for each specimen, and their labels.csv."""
    random = np.random.default_rng(0)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rows = ["file,label,specimen"]
    for texture in TEXTURES:
        for specimen in range(specimens):
            coarseness = random.uniform(0.8, 1.3)
            for _ in range(fields):
                name = f"images/synthetic-{len(rows):03}.png"
                cv2.imwrite(str(folder / name), draw_field(texture, len(rows), coarseness))
                rows.append(f"{name},{texture},{texture[:3]}-{specimen + 1}")
    (folder / "labels.csv").write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    write_sample(Path(sys.argv[1]))

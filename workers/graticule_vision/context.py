from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

import numpy as np


class Cancelled(Exception):
    """Raised by a context's `progress` to stop the work."""


class FeatureCache(Protocol):
    def get_many(self, keys: Sequence[str]) -> dict[str, np.ndarray]: ...

    def put_many(self, features: Mapping[str, np.ndarray]) -> None: ...


@dataclass
class MemoryCache:
    features: dict[str, np.ndarray] = field(default_factory=dict)

    def get_many(self, keys: Sequence[str]) -> dict[str, np.ndarray]:
        return {key: self.features[key] for key in keys if key in self.features}

    def put_many(self, features: Mapping[str, np.ndarray]) -> None:
        self.features.update(features)


@dataclass(frozen=True)
class Context:
    """What a method gets from whoever runs it."""

    weights_folder: Path
    """Where pretrained weights are looked for first, and where prepared ones are kept."""
    device: str = "cpu"
    seed: int = 0
    cache: FeatureCache = field(default_factory=MemoryCache)
    progress: Callable[[float, str], None] = lambda done, step: None
    """Takes the share done and the current step. Methods call it often, because it may raise `Cancelled`."""

    def part(self, start: float, end: float) -> "Context":
        """The context for a step that covers this stretch of the progress bar."""
        return replace(self, progress=lambda done, step: self.progress(start + done * (end - start), step))

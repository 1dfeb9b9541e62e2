"""What a method must offer."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np
from pydantic import BaseModel

from graticule_domain.kinds import Kind
from graticule_domain.results import Classification
from graticule_vision.context import Context
from graticule_vision.samples import Example, Sample


@dataclass(frozen=True)
class Explained:
    answer: Classification
    heat: np.ndarray
    """A coarse grid over the field: how much each cell spoke for the answer."""


class Predictor(Protocol):
    @property
    def classes(self) -> list[str]: ...

    @property
    def notes(self) -> list[str]:
        """What the report should say about the training."""

    def predict(self, samples: Sequence[Sample], context: Context) -> list[Classification]: ...

    def explain(self, samples: Sequence[Sample], context: Context) -> list[Explained]:
        """The same answers as `predict`, each with its heat map."""

    def save(self, folder: Path) -> dict[str, Any]:
        """Writes the weights, and returns what else `load` needs, for `model.json`."""


class Implementation(Protocol):
    def train(self, data: Sequence[Example], params: Any, context: Context) -> Predictor: ...

    def load(self, folder: Path) -> Predictor: ...


@dataclass(frozen=True)
class Method:
    name: str
    version: int
    kind: Kind
    params: type[BaseModel]
    module: str
    """Holds `train` and `load`. It is imported on first use, so that listing methods loads no network."""
    is_default: bool = False

    @property
    def implementation(self) -> Implementation:
        return cast(Implementation, importlib.import_module(self.module))

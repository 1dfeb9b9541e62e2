"""Keeps the most recently used models loaded."""

import shutil
import threading
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

import numpy as np
from threadpoolctl import threadpool_limits

from graticule.files.services import local_path
from graticule.registry.models import ModelFile
from graticule_domain.geometry import Box
from graticule_domain.reports import Manifest
from graticule_vision.context import Context
from graticule_vision.methods import METHODS
from graticule_vision.methods.interface import Predictor
from graticule_vision.model_folder import read_manifest
from graticule_vision.samples import Sample

_MOST_MODELS = 6
_WARM_UP = Sample("", Box(0, 0, 64, 64), lambda: np.zeros((64, 64), np.uint8))


@dataclass(frozen=True)
class LoadedModel:
    manifest: Manifest
    predictor: Predictor
    folder: TemporaryDirectory[str]
    """Removed when the last batch that uses the model lets go of it."""


class ModelCache:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._models: OrderedDict[UUID, LoadedModel] = OrderedDict()
        self._listing = threading.Lock()
        # A separate lock, so that loading one model does not hold up those that are already loaded.
        self._loading = threading.Lock()

    def get(self, model_id: UUID) -> LoadedModel:
        if model := self._touch(model_id):
            return model
        with self._loading:
            model = self._touch(model_id) or load_model(model_id, self._context)
            with self._listing:
                self._models[model_id] = model
                if len(self._models) > _MOST_MODELS:
                    self._models.popitem(last=False)
            return model

    def _touch(self, model_id: UUID) -> LoadedModel | None:
        with self._listing:
            if model_id in self._models:
                self._models.move_to_end(model_id)
            return self._models.get(model_id)


def load_model(model_id: UUID, context: Context) -> LoadedModel:
    folder = TemporaryDirectory(prefix="model-")
    for file in ModelFile.objects.filter(model=model_id):
        with local_path(file.blob_id) as source:
            shutil.copyfile(source, Path(folder.name, file.name))
    manifest = read_manifest(Path(folder.name))
    predictor = METHODS[manifest.method].implementation.load(Path(folder.name))
    # NumPy's idle threads spin, and would take cores from the network.
    threadpool_limits(1, user_api="blas")
    predictor.explain([_WARM_UP], context)
    return LoadedModel(manifest, predictor, folder)

"""Finds pretrained weights, and trims them to the layers in use."""

import uuid
from pathlib import Path

import huggingface_hub
import timm
from safetensors.torch import save_file

from graticule_domain.errors import Refusal
from graticule_vision.backbones.catalogue import Backbone

_HUB_FILE = "model.safetensors"


def trimmed_weights(backbone: Backbone, folder: Path) -> Path:
    """A safetensors file of the layers up to the last pooled stage. It is made once for each source file."""
    repository = f"timm/{backbone.timm_name}"
    source = pretrained_file(repository, folder)
    stat = source.stat()
    trimmed = folder / "trimmed" / f"{backbone.timm_name}-{stat.st_size}-{stat.st_mtime_ns}.safetensors"
    if not trimmed.exists():
        try:
            network = timm.create_model(
                backbone.timm_name,
                pretrained=True,
                pretrained_cfg_overlay={"file": str(source)},
                features_only=True,
                out_indices=backbone.stages,
            )
        except Exception as error:
            raise Refusal(f"{source} is damaged or holds another network. {_advice(repository, folder)}") from error
        trimmed.parent.mkdir(parents=True, exist_ok=True)
        partial = trimmed.with_name(uuid.uuid4().hex)
        save_file(network.state_dict(), partial)
        partial.replace(trimmed)
    return trimmed


def pretrained_file(repository: str, folder: Path) -> Path:
    """A Hugging Face model's weights: from the folder if they are there, and else from the hub."""
    if (local := _local_file(repository, folder)).exists():
        return local
    # A download asks the hub for news first, which is slow on a network that drops the question.
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(repository, _HUB_FILE), str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, _HUB_FILE))
    except Exception as error:
        raise Refusal(
            f"The pretrained weights {repository} are not on this worker and could not be downloaded. "
            + _advice(repository, folder)
        ) from error


def _local_file(repository: str, folder: Path) -> Path:
    return folder / f"{repository.partition('/')[2]}.safetensors"


def _advice(repository: str, folder: Path) -> str:
    return (
        f"Download https://huggingface.co/{repository}/resolve/main/{_HUB_FILE} on any computer, save it "
        f"on the worker as {_local_file(repository, folder)} and try again."
    )

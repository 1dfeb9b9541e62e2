"""A pretrained backbone with a trained head (Nascimento 2019, section 4.4)."""

from graticule_domain.kinds import Kind
from graticule_vision.methods.interface import Method
from graticule_vision.methods.transfer.params import TransferParams

METHOD = Method("transfer", 1, Kind.CLASSIFICATION, TransferParams, f"{__name__}.training", is_default=True)

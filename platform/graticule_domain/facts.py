from dataclasses import dataclass, field

from graticule_domain.geometry import Box
from graticule_domain.labels import LabelStatus
from graticule_domain.splits import Subset


@dataclass(frozen=True)
class Facts:
    """What an upload's table or folders say about an image."""

    label: str = ""
    specimen: str = ""
    um_per_px: float | None = None
    subset: Subset | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    status: LabelStatus | None = None
    """Set when the labels are not confirmed, so that an export and an import cannot make them so."""
    crop: Box | None = None
    size_crop: Box | None = None
    """The crop for every image of this one's size."""

from enum import StrEnum


class Kind(StrEnum):
    """What a dataset's labels describe, and so which methods can learn from it."""

    CLASSIFICATION = "classification"
    SEGMENTATION = "segmentation"
    KIT = "kit"
    CYLINDER = "cylinder"

    @property
    def crops_data_bars(self) -> bool:
        """Cropping a kit photo or a scan could hide the very part that is at fault."""
        return self in (Kind.CLASSIFICATION, Kind.SEGMENTATION)

    @property
    def has_objects(self) -> bool:
        return self != Kind.CLASSIFICATION

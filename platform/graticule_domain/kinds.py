from enum import StrEnum


class Kind(StrEnum):
    """What a dataset's labels describe, and so which methods can learn from it."""

    CLASSIFICATION = "classification"

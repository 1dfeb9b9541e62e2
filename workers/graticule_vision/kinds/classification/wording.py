"""The sentences of a report."""

from collections.abc import Sequence

from graticule_domain.names import counted
from graticule_domain.reports import ClassificationMetrics, ClassScore
from graticule_vision.kinds.wording import independence, specimens_of, untested
from graticule_vision.samples import Example

_FEWEST_TEST_IMAGES = 5


def summary(learned: Sequence[Example], test: Sequence[Example], right: int, classes: Sequence[ClassScore]) -> str:
    if not test:
        return untested(learned)
    score = f"Right on {right:,} of {counted(len(test), 'test image')}{independence(learned, test)}"
    recalls = {each.name: each.recall for each in classes if each.recall is not None and each.recall < 1}
    return f"{score}; weakest on {min(recalls, key=recalls.__getitem__)}." if recalls else f"{score}."


def review_notice(metrics: ClassificationMetrics) -> str:
    """For after the summary, whose score may be luck."""
    return " It asked for review on every one." if metrics.review_rate == 1 else ""


def reliance_notes(metrics: ClassificationMetrics) -> list[str]:
    if not metrics.caution:
        return []
    return [
        "Do not act on this model unattended. Check the labels of the worst mistakes, and add specimens of their "
        "classes."
    ]


def class_notes(learned: Sequence[Example], test: Sequence[Example], classes: Sequence[ClassScore]) -> list[str]:
    """Names the classes whose scores cannot be trusted, and why."""
    notes = []
    for each in classes if test else []:
        tested = [example for example in test if example.label == each.name]
        own = [example for example in learned if example.label == each.name]
        if not own:
            notes.append(f"{each.name} has no training images, so the model can never give that answer.")
        elif not tested:
            specimens = f" from {counted(len(specimens_of(own)), 'known specimen')}" if specimens_of(own) else ""
            notes.append(
                f"{each.name} was not tested: it has too few images or specimens to hold any out "
                f"({counted(len(own), 'image')}{specimens})."
            )
        elif len(tested) < _FEWEST_TEST_IMAGES:
            notes.append(f"{each.name} has {counted(len(tested), 'test image')}: too few to trust its scores.")
        elif len(specimens_of(tested)) == 1 and all(example.specimen for example in tested):
            notes.append(f"{each.name} was tested on one specimen: too few to trust its scores.")
    return notes

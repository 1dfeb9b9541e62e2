"""The sentences of a report."""

from collections.abc import Sequence

from graticule_domain.names import counted, name_key
from graticule_domain.reports import ClassScore, Metrics
from graticule_vision.samples import Example

_FEWEST_TEST_IMAGES = 5


def summary(learned: Sequence[Example], test: Sequence[Example], right: int, classes: Sequence[ClassScore]) -> str:
    if not test:
        return f"Untested: all {len(learned):,} images went into training, so there is no score on unseen images."
    seen = _specimens(learned)
    straddling = sum(name_key(example.specimen) in seen for example in test)
    unknown = sum(not example.specimen for example in test)
    unknown_learned = sum(not example.specimen for example in learned)
    score = f"Right on {right:,} of {counted(len(test), 'test image')}"
    if straddling:
        score += f", which is optimistic because the model was trained on the specimens of {straddling:,} of them"
    elif unknown:
        score += f", which is optimistic because {'all' if unknown == len(test) else f'{unknown:,}'} of them"
        score += " have no known specimen and may share one with training images"
    elif unknown_learned:
        score += f", which may be optimistic because {unknown_learned:,} of the training images have no known specimen"
    else:
        score += " from specimens it had not seen"
    recalls = {each.name: each.recall for each in classes if each.recall is not None and each.recall < 1}
    return f"{score}; weakest on {min(recalls, key=recalls.__getitem__)}." if recalls else f"{score}."


def reliance_notes(metrics: Metrics) -> list[str]:
    if not metrics.unreliable:
        return []
    return [
        f"Do not act on this model unattended: {metrics.unreviewed_error_rate:.0%} of the test answers that did not "
        "ask for review were wrong. Check the labels of the worst mistakes, and add specimens of their classes."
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
            specimens = f" from {counted(len(_specimens(own)), 'known specimen')}" if _specimens(own) else ""
            notes.append(
                f"{each.name} was not tested: it has too few images or specimens to hold any out "
                f"({counted(len(own), 'image')}{specimens})."
            )
        elif len(tested) < _FEWEST_TEST_IMAGES:
            notes.append(f"{each.name} has {counted(len(tested), 'test image')}: too few to trust its scores.")
        elif len(_specimens(tested)) == 1 and all(example.specimen for example in tested):
            notes.append(f"{each.name} was tested on one specimen: too few to trust its scores.")
    return notes


def _specimens(examples: Sequence[Example]) -> set[str]:
    return {name_key(example.specimen) for example in examples if example.specimen}

"""What was removed or relabelled between two versions of a label file."""

from collections import Counter
from collections.abc import Sequence

from judgecal.core.items import Item
from judgecal.results.validation import LabelChange


def find_label_changes(before: Sequence[Item], after: Sequence[Item]) -> tuple[LabelChange, ...]:
    """Items are matched by their text, since ids and line numbers shift as rows come and go."""
    unmatched = Counter((item.input, item.outputs, item.label) for item in after)
    missing = []
    for item in before:
        if unmatched[item.input, item.outputs, item.label]:
            unmatched[item.input, item.outputs, item.label] -= 1
        else:
            missing.append(item)
    new_labels = {(input, outputs): label for input, outputs, label in +unmatched}
    return tuple(
        LabelChange(
            id=item.id,
            place=item.place,
            before=item.label,
            after=new_labels.get((item.input, item.outputs)),
        )
        for item in missing
    )

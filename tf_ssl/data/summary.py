"""What was read, in words."""

import numpy as np

from tf_ssl.data.dataset import Dataset
from tf_ssl.errors import listed

_KINDS = {"number": "Number", "boolean": "Yes/no", "category": "Category", "days": "Date"}


def describe(dataset: Dataset) -> str:
    """A few lines on what was read, and on what was left out."""
    schema, labelled = dataset.schema, dataset.y[dataset.labelled]
    size = " x ".join(map(str, schema.shape))
    rows = f"pictures of {size}" if schema.is_picture else "rows"
    held_out = f"; {len(dataset.test.x):,} more to test on" if dataset.test else ""
    lines = [f"Read {len(dataset.x):,} {rows}, {len(labelled):,} of them labelled{held_out}."]
    if schema.classes:
        counts = np.bincount(labelled, minlength=len(schema.classes))
        each = [f"{name} ({count:,})" for name, count in zip(schema.classes, counts, strict=True)]
        lines.append(f"Labels per class: {listed(each, 30, str)}.")
    for kind, title in _KINDS.items():
        if names := [column.name for column in schema.columns if column.kind == kind]:
            lines.append(f"{title} columns used: {listed(names, 20, str)}.")
    if not schema.columns and not schema.is_picture:
        lines.append(f"Number columns used: all {size}.")
    return "\n".join([*lines, *dataset.notes])

"""What the pipeline makes of one finger: arrays, by name."""

from typing import TypeAlias

from fplive.arrays import Array

Features: TypeAlias = dict[str, Array]

TEXTURE = "texture"  # one row, which the guard reads whatever the heads do
AREA = "area"  # the logarithm of the finger's cells, at the reference period
WHITE = "white"  # the grey level of the finger's brightest valleys
WEDGES = "/wedges"  # ends the name of a head's rows for eight overlapping parts of the finger


def rows_name(head: int) -> str:
    return f"rows/{head}"


def shifted(features: Features, means: Features | None) -> Features:
    """Less an enrolled finger's mean row for each head."""
    if means is None:
        return features
    means = means | {name + WEDGES: mean for name, mean in means.items()}
    return {name: rows - means[name] if name in means else rows for name, rows in features.items()}

"""Pairs as the two lists that LivDet's five-argument form reads."""

import os
from collections.abc import Sequence
from pathlib import Path

from fplive.datasets.labelled import Item
from fplive.errors import SetupError
from fplive.evaluation.pairs import Pair
from fplive.files.output_types import OutputType, exactly
from fplive.files.outputs import Output


def pair_lists(pairs: Sequence[Pair], folder: Path) -> dict[Output, bytes]:
    """Each file and its content. A list looks like a user's own, so it replaces only its equal."""
    sides = {"templates": [p.template for p in pairs], "probes": [p.probe for p in pairs]}
    lists = {}
    for name, items in sides.items():
        content = "".join(map(_line, items)).encode()
        kind = OutputType("list of the same pairs", exactly(content), (".txt",))
        lists[Output(folder / f"{name}.txt", kind)] = content
    return lists


def _line(item: Item) -> str:
    path = os.path.abspath(item.path)
    if any(c in "\r\n" or "\ud800" <= c <= "\udfff" for c in path):
        raise SetupError(
            f"{path} has a line break or no UTF-8 name, so no list can hold it; rename it"
        )
    return f"{path}\n"

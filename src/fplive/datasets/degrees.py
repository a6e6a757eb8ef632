"""An entry's output file: a degree from 0 to 100 on each line, or -1000."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from fplive.errors import SetupError
from fplive.files.text import TextFile
from fplive.limits import FAILURE


def read_degrees(output: Path, most: int) -> tuple[list[float | None], int]:
    """The first `most`, with None for -1000, and how many the file has."""
    lines = _numbers(TextFile.open(output))
    scores = list(islice(lines, most))
    return scores, len(scores) + sum(1 for _ in lines)


def is_degree(score: float) -> bool:
    return score == FAILURE or 0 <= score <= 100


def _numbers(output: TextFile) -> Iterator[float | None]:
    for number, line in enumerate(output.lines(), 1):
        if not (text := line.strip()):
            continue
        try:
            score = float(text.replace(",", "."))
        except ValueError:
            score = math.nan
        if not is_degree(score):
            raise SetupError(
                f"line {number} of {output.path} is {text[:40]!r}; write 0 to 100, or {FAILURE}"
            )
        yield None if score == FAILURE else score

"""What a measurement has to say, in each form that a command can print or write."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import TYPE_CHECKING, Any

from fplive.evaluation.tables import Table
from fplive.metrics.bootstrap import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Report:
    """The slow forms are functions, which the writer calls only if their files are asked for."""

    lines: Sequence[str]  # for the terminal
    record: object  # for JSON, with figures in percent and NaN for what was not measured
    tables: Sequence[Table]
    plots: Callable[[], Mapping[str, "Figure"]]  # by their files' names
    page: Callable[[], bytes] = bytes  # self-contained HTML
    sheet: Callable[[], bytes] = bytes  # CSV, with a row for each image or entry


def figures_record(figures: Mapping[str, Estimate]) -> dict[str, Any]:
    return {
        **{name: estimate.value for name, estimate in figures.items()},
        "intervals": {name: [estimate.low, estimate.high] for name, estimate in figures.items()},
        "counts": {
            name: [[rate.events, rate.total] for rate in estimate.counts]
            for name, estimate in figures.items()
        },
    }


def as_json(record: object) -> bytes:
    return json.dumps(_without_nan(record), indent=2, allow_nan=False).encode() + b"\n"


def _without_nan(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_nan(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_nan(each) for each in value]
    return None if isinstance(value, float) and isnan(value) else value

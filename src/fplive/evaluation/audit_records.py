"""What a ranking takes from the JSON that `evaluate --audit` wrote for an entry."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite, nan
from pathlib import Path
from typing import Any

from fplive.errors import SetupError
from fplive.evaluation.audit import HALF_FAKES, NON_FINGERPRINTS
from fplive.evaluation.changes import TURNS
from fplive.files.output_types import MAX_RECORD_BYTES

MOST_PROBLEM = 400  # characters


@dataclass(frozen=True)
class AuditRecord:
    """Rates are in percent. NaN is what was not measured."""

    glass: float  # decisions changed by clean glass
    turns: float  # and by the worst turn
    small_contact: float  # fakes accepted
    non_fingerprints: float  # accepted, like the next two
    half_fakes: float
    composites: float  # the worst kind
    ms_per_image: float
    peak_mib: float
    problems: list[str]

    @classmethod
    def read(cls, path: Path) -> "AuditRecord":
        with path.open("rb") as file:
            content = file.read(MAX_RECORD_BYTES)
        try:
            return cls._of(json.loads(content))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            raise SetupError(f"{path} is not the JSON of `evaluate` on one dataset") from None

    @classmethod
    def _of(cls, record: dict[str, Any]) -> "AuditRecord":
        audit = record["audit"] or {}
        effects, intruders = audit.get("effects", {}), audit.get("intruders", {})
        attacks = (each for each in audit.get("composites", {}).values() if not each["should_pass"])

        def effect(names: Iterable[str], figure: str) -> float:
            return _highest(effects[name][figure] for name in names if name in effects)

        return cls(
            effect(["clean glass"], "decisions_changed"),
            effect(TURNS, "decisions_changed"),
            effect(["small contact"], "fakes_accepted"),
            _highest([intruders.get(NON_FINGERPRINTS)]),
            _highest([intruders.get(HALF_FAKES)]),
            _highest(each["accepted"] for each in attacks),
            _highest([record["ms_per_image"]]),
            _highest([record.get("peak_mib")]),
            [str(problem)[:MOST_PROBLEM] for problem in record.get("problems", [])],
        )


def _highest(values: Iterable[float | None]) -> float:
    return max((float(each) for each in values if each is not None and isfinite(each)), default=nan)

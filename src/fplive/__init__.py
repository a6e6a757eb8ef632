"""Fingerprint liveness detection: `Detector(1).score("print.png").degree`."""

from importlib import import_module
from typing import TYPE_CHECKING

from fplive.errors import CannotJudgeError, Cause, Outcome, RefusedPrintError, SetupError

if TYPE_CHECKING:
    from fplive.analysis.calls import compare, rank
    from fplive.analysis.evaluation import evaluate
    from fplive.descriptors.base import Descriptor
    from fplive.detector.extraction import extract
    from fplive.detector.result import Result
    from fplive.matching.results import Match, Template, make_template, match, match_many
    from fplive.reports.picture import explain
    from fplive.ridges.quality import Advice
    from fplive.ridges.region import Region
    from fplive.training.adapting import adapt
    from fplive.training.estimators import LivenessClassifier, LivenessFeatures
    from fplive.training.pictures import pictures
    from fplive.verification.detector import Detector
    from fplive.verification.gallery import Gallery
    from fplive.verification.gallery_index import Candidate
    from fplive.verification.identification import Identification
    from fplive.verification.result import Verification

__version__ = "0.4.0"
__all__ = [
    "Advice",
    "Candidate",
    "CannotJudgeError",
    "Cause",
    "Descriptor",
    "Detector",
    "Gallery",
    "Identification",
    "LivenessClassifier",
    "LivenessFeatures",
    "Match",
    "Outcome",
    "RefusedPrintError",
    "Region",
    "Result",
    "SetupError",
    "Template",
    "Verification",
    "adapt",
    "compare",
    "evaluate",
    "explain",
    "extract",
    "make_template",
    "match",
    "match_many",
    "pictures",
    "rank",
]

# Loaded on first use, so that the command can set up threads and Ctrl-C before NumPy starts.
_HOMES = {
    "Advice": "ridges.quality",
    "Descriptor": "descriptors.base",
    "Detector": "verification.detector",
    "Candidate": "verification.gallery_index",
    "Gallery": "verification.gallery",
    "Identification": "verification.identification",
    "LivenessClassifier": "training.estimators",
    "LivenessFeatures": "training.estimators",
    "Match": "matching.results",
    "Region": "ridges.region",
    "Result": "detector.result",
    "Template": "matching.results",
    "Verification": "verification.result",
    "adapt": "training.adapting",
    "compare": "analysis.calls",
    "evaluate": "analysis.evaluation",
    "explain": "reports.picture",
    "extract": "detector.extraction",
    "make_template": "matching.results",
    "match": "matching.results",
    "match_many": "matching.results",
    "rank": "analysis.calls",
    "pictures": "training.pictures",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fplive' has no attribute {name!r}")
    return getattr(import_module(f"fplive.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})

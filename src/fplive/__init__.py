"""Fingerprint liveness detection: `Detector(1).score("print.png").degree`."""

from importlib import import_module
from typing import TYPE_CHECKING

from fplive.errors import CannotJudgeError, Cause, Outcome, RefusedPrintError, SetupError

if TYPE_CHECKING:
    from fplive.descriptors.base import Descriptor
    from fplive.evaluation.comparison import compare
    from fplive.evaluation.evaluation import evaluate
    from fplive.evaluation.explanation import explain
    from fplive.evaluation.ranking import rank
    from fplive.liveness.extraction import extract
    from fplive.liveness.result import Result
    from fplive.matching.results import Match, Template, make_template, match, match_many
    from fplive.recognition.detector import Detector
    from fplive.recognition.gallery import Gallery
    from fplive.recognition.gallery_index import Candidate
    from fplive.recognition.identification import Identification
    from fplive.recognition.verification import Verification
    from fplive.ridges.quality import Advice
    from fplive.ridges.region import Region
    from fplive.training.adapting import adapt
    from fplive.training.estimators import LivenessClassifier, LivenessFeatures
    from fplive.training.pictures import pictures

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
    "Detector": "recognition.detector",
    "Candidate": "recognition.gallery_index",
    "Gallery": "recognition.gallery",
    "Identification": "recognition.identification",
    "LivenessClassifier": "training.estimators",
    "LivenessFeatures": "training.estimators",
    "Match": "matching.results",
    "Region": "ridges.region",
    "Result": "liveness.result",
    "Template": "matching.results",
    "Verification": "recognition.verification",
    "adapt": "training.adapting",
    "compare": "evaluation.comparison",
    "evaluate": "evaluation.evaluation",
    "explain": "evaluation.explanation",
    "extract": "liveness.extraction",
    "make_template": "matching.results",
    "match": "matching.results",
    "match_many": "matching.results",
    "rank": "evaluation.ranking",
    "pictures": "training.pictures",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fplive' has no attribute {name!r}")
    return getattr(import_module(f"fplive.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})

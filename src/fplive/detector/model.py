"""One sensor's model, and the way of one image through it."""

from dataclasses import dataclass

from fplive.arrays import Floats, Grey
from fplive.detector.checks.base import Check
from fplive.detector.classifier import Classifier, Head
from fplive.detector.doubts import Doubt, UnlikeSkin
from fplive.detector.embedding import Embedding
from fplive.detector.features import Features, shifted
from fplive.detector.pipeline import Pipeline
from fplive.detector.result import Result, least_live
from fplive.detector.stages import Print
from fplive.errors import CannotJudgeError
from fplive.io.images import Source, load_grey
from fplive.limits import DECISION_POINT


@dataclass(frozen=True)
class Model:
    pipeline: Pipeline
    classifier: Classifier
    checks: tuple[Check, ...]
    doubts: tuple[Doubt, ...]
    embedding: Embedding | None = None
    # These two play no part in scoring.
    fake_step: Floats | None = None  # from live to fake texture; live-only models borrow it
    unit_shift: Head | None = None  # tells from a texture how far its unit has moved the margin

    @property
    def skin_doubt(self) -> UnlikeSkin:
        return next(doubt for doubt in self.doubts if isinstance(doubt, UnlikeSkin))

    def score(self, source: Source, shift: Features | None = None) -> Result:
        """Never raises for a bad image. `shift` is an enrolled finger's mean row for each head."""
        try:
            image = load_grey(source)
        except CannotJudgeError as error:
            return Result.refused(error)
        return self.examine(image, shift)[0]

    def examine(self, image: Grey, shift: Features | None = None) -> tuple[Result, list[Print]]:
        """The result, and the fingers that it came from."""
        try:
            prints = self.pipeline.run(image)
        except CannotJudgeError as error:
            return Result.refused(error), []
        return least_live([self.decide(shifted(each.features, shift)) for each in prints]), prints

    def decide(self, features: Features) -> Result:
        margin = self.classifier.margin(features)
        if objection := self.objection(features):
            return Result.refused(objection, margin)
        by_svm = self.classifier.calibration.score(margin)
        by_reason = {doubt.reason: doubt.score(features, self.classifier) for doubt in self.doubts}
        score = min([by_svm, *by_reason.values()])
        # A reason is given only where a doubt overrules the SVM.
        doubted = (why for why, each in by_reason.items() if each < DECISION_POINT <= by_svm)
        embedding = None
        if self.embedding:
            by_skin = by_reason.get(UnlikeSkin.reason, by_svm)
            embedding = self.embedding.of(features, (score, by_svm, by_skin))
        return Result(score, margin, None, next(doubted, ""), embedding)

    def objection(self, features: Features) -> CannotJudgeError | None:
        """Why the guard refuses the print, if it does."""
        return next(filter(None, (check.objection(features) for check in self.checks)), None)

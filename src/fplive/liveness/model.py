"""One sensor's model, and the way of one image through it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from fplive.arrays import Grey
from fplive.errors import CannotJudgeError
from fplive.images.loading import Source, load_grey
from fplive.limits import DECISION_POINT
from fplive.liveness.embedding import Embedding
from fplive.liveness.features import Features, shifted
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.result import Result, least_live
from fplive.liveness.scorers.base import AttackScorer, Scorer
from fplive.liveness.scorers.classifier import Classifier
from fplive.liveness.scorers.guard import Density
from fplive.liveness.stages import Print
from fplive.ridges.quality import assess
from fplive.ridges.region import Region

AnyScorer = TypeVar("AnyScorer", bound=Scorer)


@dataclass(frozen=True)
class Model:
    pipeline: Pipeline
    scorers: tuple[Scorer, ...]  # of those that object, the first gives the reason
    embedding: Embedding | None = None

    def scorer(self, kind: type[AnyScorer]) -> AnyScorer:
        return next(each for each in self.scorers if isinstance(each, kind))

    @property
    def classifier(self) -> Classifier:
        return self.scorer(Classifier)

    def score(self, source: Source, shift: Features | None = None) -> Result:
        """Never raises for a bad image. `shift` is an enrolled finger's mean row for each head."""
        try:
            image = load_grey(source)
        except CannotJudgeError as error:
            return Result.refused(error)
        return self.examine(image, shift)[0]

    def examine(
        self, image: Grey, shift: Features | None = None, segmented: Sequence[Region] = ()
    ) -> tuple[Result, list[Print]]:
        """The result, and the fingers that it came from."""
        try:
            prints = self.pipeline.resume(Print(image, segmented=segmented))
        except CannotJudgeError as error:
            return _assessed(Result.refused(error), image, []), []
        return self.judge(prints, shift), prints

    def judge(self, prints: Sequence[Print], shift: Features | None = None) -> Result:
        """An image's result from its described fingers, of which there is at least one."""
        results = [self.decide(shifted(each.features, shift)) for each in prints]
        return _assessed(least_live(results), prints[0].image, [each.region for each in prints])

    def decide(self, features: Features) -> Result:
        """No score if any scorer cannot judge, and otherwise the lowest."""
        margin = self.classifier.evidence_in(features)
        scores, embedded, objections = [], [], []
        for scorer in self.scorers:
            score, reason, cause = scorer.judge(features)
            if score is None:
                assert cause is not None
                refused = Result.refused(CannotJudgeError(cause, reason))
                return replace(refused, margin=margin, objector=scorer.name)
            scores.append(score)
            if score < DECISION_POINT:
                objections.append((scorer.name, reason))
            if isinstance(scorer, AttackScorer) and scorer.embedded:
                embedded.append(score)
        embedding = (
            self.embedding.of(features, [min(scores), *embedded]) if self.embedding else None
        )
        objector, reason = objections[0] if objections else (None, "")
        return Result(min(scores), margin, None, reason, embedding, objector=objector)

    def objection(self, features: Features) -> CannotJudgeError | None:
        """Why the print cannot be judged, if it cannot."""
        verdicts = (scorer.judge(features) for scorer in self.scorers)
        return next((CannotJudgeError(v.cause, v.reason) for v in verdicts if v.cause), None)


def _assessed(result: Result, image: Grey, fingers: list[Region]) -> Result:
    faint = result.objector == Density.name
    quality, advice = assess(image, fingers, rejected=not result, faint=faint)
    return replace(result, quality=quality, advice=advice)

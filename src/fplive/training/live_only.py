"""The recipe for a sensor that has no real fakes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

from fplive.datasets.labelled import Item
from fplive.errors import SetupError
from fplive.liveness.model import Model
from fplive.liveness.parameters import (
    LIVE_ONLY_CLASSIFIER,
    LIVE_ONLY_NUISANCE_FLOOR,
    LIVE_ONLY_SHARE,
    MIN_LIVE_ONLY_FINGERS,
    MOST_SIMULATED_PASSING,
    PRINTS_A_FINGER,
    UNTUNED_C,
)
from fplive.liveness.scorers.classifier import Classifier
from fplive.liveness.scorers.examples import CAST, MATERIALS, UNSEEN_MATERIALS, Examples
from fplive.liveness.scorers.heads import Head, VotingHead
from fplive.liveness.scorers.one_class import OneClassScorer
from fplive.liveness.scorers.thresholds import LiveShare
from fplive.training.recipe import Recipe


@dataclass(frozen=True)
class LiveOnlyRecipe(Recipe):
    """Its heads learn from synthetic attacks, and its thresholds from live prints alone."""

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        return cls(**vars(recipe))

    def classifier(self) -> Classifier:
        heads = tuple(map(_against_casts, super().classifier().heads))
        return Classifier(heads=heads, rule=self._rule(LIVE_ONLY_CLASSIFIER))

    def one_class(self) -> OneClassScorer:
        return replace(
            super().one_class(),
            rule=self._rule(1 - LIVE_ONLY_CLASSIFIER),
            materials=MATERIALS,
            nuisance_floor=LIVE_ONLY_NUISANCE_FLOOR,
            winsorise=True,
        )

    @property
    def scale(self) -> float:
        """Finer detail differs from person to person, and no real fake tells what it is worth."""
        return min(1, self.sensor_scale)

    @property
    def halves(self) -> bool:
        return False

    @property
    def synthetic_attacks(self) -> set[str]:
        return {*MATERIALS, *UNSEEN_MATERIALS}

    def learns_from(self, items: Sequence[Item]) -> Sequence[Item]:
        return [item for item in items if item.live]

    def require_enough(self, items: Sequence[Item], state: str) -> None:
        if self.target.ferrfake is not None:
            raise SetupError("a target for fakes needs real fakes; set --target-ferrlive instead")
        prints = Counter(item.finger for item in items if item.live)
        fingers = prints.pop(None, 0) // PRINTS_A_FINGER + len(prints)
        if (short := MIN_LIVE_ONLY_FINGERS - fingers) > 0:
            raise SetupError(
                f"training without fakes needs {MIN_LIVE_ONLY_FINGERS} fingers, or it lets fakes "
                f"in, but live prints of {fingers} {state}; capture {short} more fingers, about "
                f"{PRINTS_A_FINGER} prints of each, named as PERSON_FINGER_CAPTURE.png"
            )

    def review(self, model: Model, examples: Examples) -> list[str]:
        groups = len(set(examples.groups))
        notes = [
            "This model has met no real fake, so how many pass is unknown until you try some.",
            f"It is set to reject about {100 * self._share:g}% of new live prints.",
            _tested_on_unseen_materials(model, examples),
        ]
        if groups < MIN_LIVE_ONLY_FINGERS:
            notes.append(
                f"The people number only {groups}, so that share is rough, and the threshold is "
                "strict: many more live prints may be rejected. Capture more people."
            )
        return notes

    @property
    def _share(self) -> float:
        return LIVE_ONLY_SHARE if self.target.ferrlive is None else self.target.ferrlive

    def _rule(self, part: float) -> LiveShare:
        return LiveShare(self._share * part, cautious=True)


def _tested_on_unseen_materials(model: Model, examples: Examples) -> str:
    passed = {
        name: [model.decide(each[name]).accepted for each in examples.prints if name in each]
        for name in UNSEEN_MATERIALS
    }
    shares = {name: fmean(each) if each else 0 for name, each in passed.items()}
    listed = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
    finding = f"{fmean(shares.values()):.0%} of simulated fakes that it had not met pass ({listed})"
    if fmean(shares.values()) > MOST_SIMULATED_PASSING:
        raise SetupError(
            f"these prints give no safe model without fakes: {finding}; remove fakes and smudged "
            "prints from among them, raise --target-ferrlive, or train with real fakes"
        )
    return f"In a test of the finished model, {finding}."


def _against_casts(head: Head) -> Head:
    """With no real fake to choose by, nothing is left to tune."""
    augmentations = head.augmentations.difference(MATERIALS) | {CAST}
    head = replace(head, augmentations=augmentations, c_choices=(UNTUNED_C,))
    return replace(head, widths=head.widths[-1:]) if isinstance(head, VotingHead) else head

"""The terms of a SPEC: each descriptor with its settings for training, and their heads."""

from dataclasses import dataclass
from typing import get_type_hints

from fplive.descriptors.banks import Banks
from fplive.descriptors.base import Descriptor
from fplive.descriptors.channel import Channel
from fplive.descriptors.hig import HigCombined
from fplive.descriptors.own import OwnNetwork
from fplive.descriptors.registry import (
    TRAINING_SETTINGS,
    Spec,
    make_descriptor,
    setting_value,
    split_settings,
    split_spec,
)
from fplive.errors import SetupError
from fplive.liveness.features import rows_name
from fplive.liveness.parameters import UNTUNED_C
from fplive.liveness.scorers.examples import CAST, MATERIALS, ROTATED, SHRUNKEN_FAKE, VARIED
from fplive.liveness.scorers.heads import Head, VotingHead
from fplive.liveness.scorers.svm import BlockSettings

UNSET = "turns=no:varied=no:casts=no:whiten=no:halves=no:energy=100:weight=100"


@dataclass(frozen=True)
class Term:
    """One descriptor of a SPEC, with its settings for training."""

    descriptor: Descriptor
    turns: bool  # also learn from turned copies of the training prints
    varied: bool  # and from copies with mild JPEG, noise or a small contact
    casts: bool  # and from synthetic attacks
    whiten: bool  # a least-squares SVM, which plays down how live prints differ from each other
    halves: bool  # also learn from wedges of the finger, and judge each
    energy: int  # percent of each block's variance that PCA keeps; 100 is no PCA
    weight: int  # percent of the usual variance that it has beside the descriptors it is joined to

    @classmethod
    def parse(cls, spec: Spec, banks: Banks) -> "Term":
        kind, written = split_spec(spec)
        settings = split_settings(f"{UNSET}:{kind.preset}") | written
        descriptor = make_descriptor(kind, settings, banks)
        if isinstance(descriptor, OwnNetwork) and not descriptor.gives_map:
            settings["halves"] = written.get("halves", "no")  # they take eight more runs

        types = get_type_hints(cls)
        values = {k: setting_value(kind.name, k, settings[k], types[k]) for k in TRAINING_SETTINGS}
        term = cls(descriptor, **values)
        if not 50 <= term.energy <= 100:
            raise SetupError(f"{kind.name}'s energy is a percentage from 50 to 100")
        if not 1 <= term.weight <= 100:
            raise SetupError(f"{kind.name}'s weight is a percentage from 1 to 100")
        return term

    def __str__(self) -> str:
        """Without the settings that its name alone would give."""
        name = self.descriptor.name
        usual = Term.parse(type(self.descriptor), self.descriptor.banks)._settings()
        return ":".join([name, *(each for each in self._settings() if each not in usual)])

    def _settings(self) -> list[str]:
        words = {True: "yes", False: "no"}
        values = ((key, getattr(self, key)) for key in TRAINING_SETTINGS)
        return [
            *self.descriptor.spec(explicit=True).split(":")[1:],
            *(f"{key}={value if type(value) is int else words[value]}" for key, value in values),
        ]


@dataclass(frozen=True)
class HeadRecipe:
    terms: tuple[Term, ...]

    @property
    def channel(self) -> Channel:
        return Channel(tuple(term.descriptor for term in self.terms))

    def head(self, feature: str = rows_name(0)) -> Head:
        """Not yet fitted."""
        names: set[str] = set()
        least_squares = any(term.whiten for term in self.terms)
        attacks = MATERIALS if least_squares else [CAST]  # the hinge loss weighs them as real fakes
        for term in self.terms:
            names.update([ROTATED] if term.turns else [], VARIED if term.varied else [])
            names.update([*attacks, SHRUNKEN_FAKE] if term.casts else [])
        blocks = tuple(
            BlockSettings(length, term.descriptor.is_histogram, term.energy, term.weight)
            for term in self.terms
            for length in term.descriptor.blocks
        )
        if self.channel.votes:
            [descriptor] = self.channel.descriptors
            widths = [descriptor.bins] if isinstance(descriptor, HigCombined) else []
            return VotingHead(
                feature,
                blocks=blocks,
                c_choices=(UNTUNED_C,),
                augmentations=frozenset(names),
                widths=(*widths, descriptor.length),
            )
        return Head(
            feature, blocks=blocks, least_squares=least_squares, augmentations=frozenset(names)
        )

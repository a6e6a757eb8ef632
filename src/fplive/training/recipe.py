"""A SPEC in full: the descriptors, which of them share a head, and how each is trained."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from fplive.descriptors.banks import Banks
from fplive.descriptors.base import Descriptor
from fplive.descriptors.channel import JOIN_FEATURES, JOIN_SCORES, Channel, require_one_channel
from fplive.descriptors.registry import (
    PRESETS,
    TRAINING_SETTINGS,
    make_descriptor,
    setting_value,
    split_spec,
)
from fplive.descriptors.steered import MOST_SCALES, Steered
from fplive.detector.checks.traits import TRAITS
from fplive.detector.features import TEXTURE, rows_name
from fplive.detector.pipeline import Pipeline
from fplive.detector.stages import (
    Describe,
    DropPadding,
    FindFingers,
    MeasureTraits,
    MeasureWhite,
    MendPixels,
)
from fplive.errors import SetupError
from fplive.io.datasets import Item, readable
from fplive.ridges.scales import scale_for, sensor_period
from fplive.training.copies import CAST, FINER, TURNED, VARIED

UNSET = "turns=no:varied=no:casts=no:whiten=no:halves=no:energy=100:weight=100"
AUTO = "auto"
TEXTURE_SCALES = 2
PERIOD_IMAGES = 40

AnyDescriptor = TypeVar("AnyDescriptor", bound=Descriptor)


@dataclass(frozen=True)
class Term:
    """One descriptor of a SPEC, with its settings for training."""

    descriptor: Descriptor
    turns: bool  # also learn from turned copies of the training prints
    varied: bool  # and from copies with mild JPEG or a small contact
    casts: bool | None  # and from simulated fakes; None lets the data decide
    whiten: bool  # play down the ways in which live prints differ from each other
    halves: bool  # also judge each half of the finger
    energy: int  # percent of each block's variance that PCA keeps; 100 is no PCA
    weight: int  # percent of the usual variance that it has beside the descriptors it is joined to

    @classmethod
    def parse(cls, spec: str, banks: Banks) -> "Term":
        kind, written = split_spec(spec)
        settings = split_spec(f"{kind.name}:{UNSET}:{PRESETS[kind]}")[1] | written

        def switch(key: str) -> bool:
            return bool(setting_value(kind.name, key, settings[key], bool))

        term = cls(
            make_descriptor(kind, settings, banks),
            turns=switch("turns"),
            varied=switch("varied"),
            casts=None if settings["casts"] == AUTO else switch("casts"),
            whiten=switch("whiten"),
            halves=switch("halves"),
            energy=setting_value(kind.name, "energy", settings["energy"], int),
            weight=setting_value(kind.name, "weight", settings["weight"], int),
        )
        if not 50 <= term.energy <= 100:
            raise SetupError(f"{kind.name}'s energy is a percentage from 50 to 100")
        if not 1 <= term.weight <= 100:
            raise SetupError(f"{kind.name}'s weight is a percentage from 1 to 100")
        return term

    def __str__(self) -> str:
        """Without the settings that its name alone would give."""
        name = self.descriptor.name
        usual = Term.parse(name, self.descriptor.banks)._settings()
        return ":".join([name, *(each for each in self._settings() if each not in usual)])

    def _settings(self) -> list[str]:
        words = {True: "yes", False: "no", None: AUTO}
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

    @property
    def copies(self) -> frozenset[str]:
        """The changed copies of the training prints that the head may also learn from."""
        names: set[str] = set()
        for term in self.terms:
            if term.turns:
                names.add(TURNED)
            if term.varied:
                names.update(VARIED)
            if term.casts is not False:
                names.update((CAST, FINER))
        return frozenset(names)

    @property
    def casts_undecided(self) -> bool:
        return CAST in self.copies and not any(term.casts for term in self.terms)

    @property
    def whiten(self) -> bool:
        return any(term.whiten for term in self.terms)


@dataclass(frozen=True)
class Recipe:
    heads: tuple[HeadRecipe, ...]
    whole_frame: bool
    banks: Banks
    ridge_period: float | None = None  # the sensor's, once it has been measured
    live_only: bool = False  # then every head learns from simulated fakes alone

    @classmethod
    def parse(cls, spec: str, whole_frame: bool = False, banks: Banks | None = None) -> "Recipe":
        banks = banks or Banks()
        heads = (
            HeadRecipe(tuple(Term.parse(part, banks) for part in joined.split(JOIN_FEATURES)))
            for joined in spec.split(JOIN_SCORES)
        )
        recipe = cls(tuple(heads), whole_frame, banks)
        recipe.pipeline().filters()  # a missing bank must stop the call before any image is read
        return recipe

    def measured_on(self, items: Sequence[Item]) -> "Recipe":
        """Knows the ridge period of these images' sensor, unless it knows one already."""
        if self.ridge_period is not None:
            return self
        live = [item for item in items if item.live] or items
        return replace(self, ridge_period=sensor_period(readable(live, PERIOD_IMAGES)))

    @property
    def scale(self) -> float:
        return 1 if self.ridge_period is None else scale_for(self.ridge_period)

    @property
    def halves(self) -> bool:
        return not self.whole_frame and all(
            term.halves and not head.channel.votes for head in self.heads for term in head.terms
        )

    @property
    def texture(self) -> Steered:
        """What the guard reads, whatever the heads do."""
        return self._with_fine_detail(Steered(self.banks, scales=TEXTURE_SCALES, log=True))

    @property
    def sensor_heads(self) -> list[HeadRecipe]:
        """`heads`, with the descriptors as they are on this sensor."""

        def resolved(term: Term) -> Term:
            return replace(term, descriptor=self._with_fine_detail(term.descriptor))

        return [HeadRecipe(tuple(map(resolved, head.terms))) for head in self.heads]

    def pipeline(self) -> Pipeline:
        channels = (head.channel for head in self.sensor_heads)
        return Pipeline(
            (
                MendPixels(),
                FindFingers(separate=not self.whole_frame, scale=self.scale),
                DropPadding(),
                MeasureTraits(tuple(TRAITS)),
                MeasureWhite(),
                Describe(TEXTURE, Channel((self.texture,))),
                *(
                    Describe(rows_name(index), channel, self.whole_frame, halves=self.halves)
                    for index, channel in enumerate(channels)
                ),
            )
        )

    def _with_fine_detail(self, descriptor: AnyDescriptor) -> AnyDescriptor:
        """A fine sensor's own pixels come before the scales that a 500 dpi sensor has."""
        if not isinstance(descriptor, Steered) or descriptor.scales == 1:
            return descriptor
        finer = max(0, round(math.log2(self.scale)))
        return replace(descriptor, scales=min(MOST_SCALES, descriptor.scales + finer))

    def spec(self) -> str:
        return JOIN_SCORES.join(JOIN_FEATURES.join(map(str, head.terms)) for head in self.heads)

    def __str__(self) -> str:
        return f"{self.spec()} --whole-frame" if self.whole_frame else self.spec()

    def only_head(self) -> HeadRecipe:
        require_one_channel(self.spec())
        return self.sensor_heads[0]

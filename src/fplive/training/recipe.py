"""What a model is made of, with real fakes or without: a SPEC's terms, stages and scorers."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Self, TypeVar, get_type_hints

from fplive.datasets.labelled import Item, readable
from fplive.descriptors.banks import Banks
from fplive.descriptors.base import Descriptor
from fplive.descriptors.channel import JOIN_FEATURES, JOIN_SCORES, Channel, require_one_channel
from fplive.descriptors.hig import HigCombined
from fplive.descriptors.own import OwnNetwork
from fplive.descriptors.registry import (
    TRAINING_SETTINGS,
    Spec,
    make_descriptor,
    parts_of,
    setting_value,
    split_settings,
    split_spec,
)
from fplive.descriptors.steered import CODES, MOST_SCALES, Steered
from fplive.errors import SetupError
from fplive.files.text import counted
from fplive.liveness.features import TEXTURE, rows_name
from fplive.liveness.model import Model
from fplive.liveness.parameters import (
    CLASSIFIER_POINT,
    LIVE_ONLY_CLASSIFIER,
    LIVE_ONLY_NUISANCE_FLOOR,
    LIVE_ONLY_SHARE,
    MIN_LIVE_ONLY_FINGERS,
    MIN_PER_CLASS,
    MOST_SIMULATED_PASSING,
    ONE_CLASS_SHARE,
    OTHER_SCORER_SHARE_OF_TARGET,
    PRINTS_A_FINGER,
    SMALL_CONTACT_POINT,
    UNTUNED_C,
    WEDGE,
)
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.scorers.base import Scorer
from fplive.liveness.scorers.classifier import Classifier, PartialSpoofScorer
from fplive.liveness.scorers.examples import (
    CAST,
    MATERIALS,
    ROTATED,
    SHRUNKEN_FAKE,
    UNSEEN_MATERIALS,
    VARIED,
    Examples,
)
from fplive.liveness.scorers.guard import (
    Area,
    Blurred,
    Coherence,
    Compressed,
    Density,
    Inverted,
    Period,
    SensorCheck,
    Shrunk,
    Straightness,
)
from fplive.liveness.scorers.heads import Head, VotingHead
from fplive.liveness.scorers.one_class import OneClassScorer
from fplive.liveness.scorers.svm import BlockSettings
from fplive.liveness.scorers.thresholds import BetweenMeans, FewestErrors, LiveShare, Target
from fplive.liveness.stages import (
    Describe,
    DropPadding,
    FindFingers,
    MeasureTraits,
    MeasureWhite,
    MendPixels,
    Reduce,
    Segment,
)
from fplive.ridges.scales import scale_for, sensor_period

UNSET = "turns=no:varied=no:casts=no:whiten=no:halves=no:energy=100:weight=100"
TEXTURE_SCALES = 2
PERIOD_IMAGES = 40
CHECKED = Area, Density, Coherence, Straightness, Period
LEAKAGE = (
    "If the network learnt from these prints, cross-validation flatters it and the threshold is "
    "wrong. Give `train` the prints of other people with --calibrate-on."
)

AnyDescriptor = TypeVar("AnyDescriptor", bound=Descriptor)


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
            raise SetupError(f"{kind.name}'s energy must be a percentage from 50 to 100")
        if not 1 <= term.weight <= 100:
            raise SetupError(f"{kind.name}'s weight must be a percentage from 1 to 100")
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


@dataclass(frozen=True)
class Recipe:
    """The stages and the scorers of a model that learns from live prints and real fakes."""

    heads: tuple[HeadRecipe, ...]
    whole_frame: bool
    banks: Banks
    ridge_period: float | None = None  # the sensor's, once it has been measured
    target: Target = field(default_factory=Target)

    @classmethod
    def parse(cls, spec: Spec, whole_frame: bool = False, banks: Banks | None = None) -> Self:
        banks = banks or Banks()
        heads = (
            HeadRecipe(tuple(Term.parse(part, banks) for part in parts_of(joined, JOIN_FEATURES)))
            for joined in parts_of(spec, JOIN_SCORES)
        )
        recipe = cls(tuple(heads), whole_frame, banks)
        recipe.pipeline().filters()  # a missing bank must stop the call before any image is read
        return recipe

    def measured_on(self, items: Sequence[Item]) -> Self:
        """Knows the ridge period of these images' sensor, unless it knows one already."""
        if self.ridge_period is not None:
            return self
        live = [item for item in items if item.live] or items
        return replace(self, ridge_period=sensor_period(readable(live, PERIOD_IMAGES)))

    @property
    def sensor_scale(self) -> float:
        return 1 if self.ridge_period is None else scale_for(self.ridge_period)

    @property
    def scale(self) -> float:
        """Of the image that is judged, after `reduction`."""
        return self.sensor_scale

    @property
    def reduction(self) -> Pipeline:
        zoom = self.scale / self.sensor_scale
        return Pipeline((MendPixels(), *([Reduce(zoom)] if zoom < 1 else [])))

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
                *self.reduction.stages,
                FindFingers(False, self.scale) if self.whole_frame else Segment(scale=self.scale),
                DropPadding(),
                MeasureTraits(tuple(trait.name for trait in CHECKED)),
                MeasureWhite(),
                Describe(TEXTURE, Channel((self.texture,))),
                *(
                    Describe(
                        rows_name(index), channel, self.whole_frame, halves=self.halves, wedge=WEDGE
                    )
                    for index, channel in enumerate(channels)
                ),
            )
        )

    def scorers(self) -> tuple[Scorer, ...]:
        """Not yet fitted. Of those that object to a print, the first gives the reason."""
        return (
            self.classifier(),
            *(trait() for trait in CHECKED),
            Inverted(),
            Blurred(),
            Compressed(),
            Shrunk(),
            SensorCheck(),
            self.one_class(),
            *(
                [PartialSpoofScorer(apart=WEDGE, rule=LiveShare(self._minor_share))]
                if self.halves
                else []
            ),
        )

    def classifier(self) -> Classifier:
        heads = tuple(each.head(rows_name(n)) for n, each in enumerate(self.sensor_heads))
        caution = SMALL_CONTACT_POINT if self.halves else 0
        classifier = Classifier(heads=heads, small_area_penalty=caution)
        if self.target != Target():
            return replace(classifier, rule=self.target)
        if list(map(type, heads)) == [VotingHead]:
            return replace(classifier, rule=FewestErrors(), in_sample=True)
        return replace(classifier, rule=BetweenMeans(CLASSIFIER_POINT))

    def one_class(self) -> OneClassScorer:
        # The codes at the reference period: the scale before the coarsest.
        start = self.texture.length - 2 * self.texture.length // self.texture.scales
        rule = LiveShare(min(ONE_CLASS_SHARE, self._minor_share))
        return OneClassScorer(columns=(start, start + 2 * CODES), rule=rule)

    @property
    def _minor_share(self) -> float:
        stated = 1 if self.target.ferrlive is None else self.target.ferrlive
        return OTHER_SCORER_SHARE_OF_TARGET * stated

    @property
    def synthetic_attacks(self) -> set[str]:
        """Those that training must make."""
        learnt = (name for head in self.classifier().heads for name in head.augmentations)
        return {*self.one_class().materials, *learnt}.intersection(MATERIALS)

    @property
    def leakage_warnings(self) -> list[str]:
        """No fold is new to a network that learnt from the prints, so its margins are too wide."""
        own = any(isinstance(each, OwnNetwork) for each in self.pipeline().networks)
        return [LEAKAGE] if own else []

    def learns_from(self, items: Sequence[Item]) -> Sequence[Item]:
        return items

    def require_enough(self, items: Sequence[Item], state: str) -> None:
        live = sum(item.live for item in items)
        if min(live, len(items) - live) < MIN_PER_CLASS:
            advice = "; --live-only trains without fakes" if live >= MIN_PER_CLASS else ""
            raise SetupError(
                f"training needs at least {MIN_PER_CLASS} live and {MIN_PER_CLASS} fake images, "
                f"but {live} live and {len(items) - live} fake {state}{advice}"
            )

    def review(self, model: Model, examples: Examples) -> list[str]:
        """Notes for the summary and the card. Raises `SetupError` if the model is unfit."""
        return []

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

    def only_head(self) -> Head:
        require_one_channel(self.spec())
        return self.sensor_heads[0].head()


@dataclass(frozen=True)
class LiveOnlyRecipe(Recipe):
    """Its heads learn from synthetic attacks, and its thresholds from live prints alone."""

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
                f"in, but live prints of only {counted(fingers, 'finger')} {state}; capture "
                f"{counted(short, 'more finger')}, with about {PRINTS_A_FINGER} prints of each, "
                "named as PERSON_FINGER_CAPTURE.png"
            )

    def review(self, model: Model, examples: Examples) -> list[str]:
        groups = len(set(examples.groups))
        notes = [
            "This model has met no real fake, so how many pass is unknown until you try some.",
            f'The target is to reject {100 * self._share:g}% of new live prints, and "live not '
            'accepted" is what was measured. That can be far higher, because few people make the '
            "thresholds stricter, and because it also counts the prints that get no score.",
            _tested_on_unseen_materials(model, examples),
        ]
        if groups < MIN_LIVE_ONLY_FINGERS:
            notes.append(
                f"These prints come from fewer than {MIN_LIVE_ONLY_FINGERS} people (only "
                f"{groups}), so expect to miss the target. Capture more people to come closer."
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

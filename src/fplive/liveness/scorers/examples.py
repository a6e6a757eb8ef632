"""What scorers learn from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from fplive.arrays import Array, Floats, Ints, Mask, evenly_spaced
from fplive.liveness.features import AREA, TEXTURE, Features
from fplive.liveness.parameters import MOST_TEXTURES

# The names of the augmentations, which training/augmentations.py makes. They seed its randomness.
PLAIN, ROTATED, SMALL_CONTACT = "plain", "turned", "cropped"
VARIED = ("resaved", "noisy", SMALL_CONTACT)
CAPTURES = (PLAIN, ROTATED, *VARIED)  # as the sensor might have given them
SHRUNKEN_FAKE, OTHER_UNIT = "finer", "other unit"
CAST, ETCHED = "cast", "etched"
MATERIALS = (CAST, ETCHED, "soft", "stiff")  # synthetic attacks, made of live prints
UNSEEN_MATERIALS = ("grainy", "faint", "flooded", "ragged")  # only ever tested on


@dataclass(frozen=True)
class Examples:
    prints: Sequence[Mapping[str, Features]]  # each one's features, by augmentation
    live: Mask
    groups: Array  # the person or else the finger
    folds: Ints
    jobs: int | None = None

    def subset(self, chosen: Mask) -> "Examples":
        return replace(
            self,
            prints=list(compress(self.prints, chosen)),
            live=self.live[chosen],
            groups=self.groups[chosen],
            folds=self.folds[chosen],
        )

    @property
    def held_out(self) -> list[Mask]:
        return [self.folds == fold for fold in np.unique(self.folds)]

    @property
    def plain(self) -> list[Features]:
        return [each[PLAIN] for each in self.prints]

    def textures(self, augmentations: Sequence[str] = CAPTURES) -> tuple[Floats, Floats]:
        """A row for each of these versions of the prints, or of an even sample; and their areas."""
        found = (each.get(name, {}) for name in augmentations for each in self.prints)
        some = evenly_spaced([each for each in found if TEXTURE in each], MOST_TEXTURES)
        return np.array([each[TEXTURE][0] for each in some]), np.array([e[AREA] for e in some])


@dataclass(frozen=True)
class HeldOut:
    """One scorer's measures of some prints, each by a fit that had not seen the print's group."""

    examples: Examples
    measured: Callable[[str], Floats]  # by augmentation, a row for each print that has it
    rejected: Mask  # the prints that the scorers after it in the recipe call attacks

    def measures(self, augmentation: str = PLAIN) -> Floats:
        return self.measured(augmentation)

    @property
    def live(self) -> Mask:
        return self.examples.live

    @property
    def live_groups(self) -> int:
        return len(set(self.examples.groups[self.live]))


@dataclass(frozen=True)
class UnitPrints:
    """Live prints from another unit of the scanner."""

    features: Sequence[Features]
    fingers: Ints

    @property
    def error(self) -> float:
        """Of their mean, in standard deviations of live prints."""
        return float(len(set(self.fingers.tolist())) ** -0.5)

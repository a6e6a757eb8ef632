"""The steps of the pipeline. A bundle names each of its own, with all their fields."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from fplive.arrays import Grey
from fplive.descriptors.base import SECTORS
from fplive.descriptors.channel import Channel
from fplive.errors import UnknownPartError
from fplive.liveness.features import WEDGES, WHITE, Features
from fplive.liveness.parts import Part
from fplive.liveness.scorers.guard import TRAITS
from fplive.ridges.clutter import without_padding
from fplive.ridges.fingers import find_fingers
from fplive.ridges.imaging import blurred, to_grey
from fplive.ridges.mask import find_finger
from fplive.ridges.region import Region
from fplive.ridges.scales import MOST_SCALE, found_at_scale
from fplive.ridges.segmentation import segment
from fplive.ridges.tone import grey_range

FINE_DETAIL = 0.6  # pixels at the reference ridge period
MOST_ZOOM = 1.5
NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


@dataclass(frozen=True)
class Print:
    """One finger on its way through the stages."""

    image: Grey
    finger: Region | None = None  # knows its place in `image`, and its scale
    features: Features = field(default_factory=dict)
    segmented: Sequence[Region] = ()  # `image`'s fingers, from a caller who has them already

    @property
    def region(self) -> Region:
        """The finger or, where no stage has looked for one, the whole frame."""
        return self.finger or Region.whole(self.image)


@dataclass(frozen=True)
class Stage(Part, ABC):
    @abstractmethod
    def apply(self, given: Print) -> list[Print]:
        """Raises `CannotJudgeError` if the print cannot go on."""


@dataclass(frozen=True)
class MendPixels(Stage):
    """A lone pixel that is stuck at black or white gives responses that skin never does."""

    name = "mend-pixels"

    gap: int = 40  # grey levels beyond all eight neighbours

    def apply(self, given: Print) -> list[Print]:
        image, light = given.image, 255 - self.gap
        hot = image.max() == 255 and (image == 255) & (cv2.dilate(image, NEIGHBOURS) < light)
        dead = image.min() == 0 and (image == 0) & (cv2.erode(image, NEIGHBOURS) > self.gap)
        if not (hot.any() or dead.any()):
            return [given]
        return [Print(np.where(hot | dead, cv2.medianBlur(image, 3), image))]


@dataclass(frozen=True)
class Reduce(Stage):
    """Brings a fine sensor's image to the reference ridge period."""

    name = "reduce"

    zoom: float

    def __post_init__(self) -> None:
        if not 1 / MOST_SCALE <= self.zoom <= 1:
            raise ValueError(f"a zoom of {self.zoom} is no reduction")

    def apply(self, given: Print) -> list[Print]:
        return [Print(cv2.resize(given.image, None, None, self.zoom, self.zoom, cv2.INTER_AREA))]


@dataclass(frozen=True)
class CorrectUnit(Stage):
    """Makes another unit's image more like those of the unit that the model was trained on."""

    name = "correct-unit"

    zoom: float = 1
    fine: float = 0  # how much of the finest detail to add; below 0, it smooths
    coarse: float = 0  # and of the detail at twice that size
    black: float = 0  # grey levels to add
    scale: float = 1  # as `FindFingers`'

    def __post_init__(self) -> None:
        if not 1 / MOST_ZOOM <= self.zoom <= MOST_ZOOM:
            raise ValueError(f"a zoom of {self.zoom} is no correction for another unit")

    def apply(self, given: Print) -> list[Print]:
        image = given.image
        if self.zoom != 1:
            image = cv2.resize(image, None, None, self.zoom, self.zoom, cv2.INTER_LANCZOS4)
        pixels = image.astype(np.float32)
        soft, softer = (blurred(pixels, FINE_DETAIL * self.scale * n) for n in (1, 2))
        pixels += self.fine * (pixels - soft) + self.coarse * (soft - softer) + self.black
        return [Print(to_grey(pixels))]


@dataclass(frozen=True)
class FindFingers(Stage):
    name = "find-fingers"

    separate: bool = True  # if not, all the ridges in the image count as one finger
    scale: float = 1  # the sensor's pixels for each one at the reference ridge period

    def apply(self, given: Print) -> list[Print]:
        fingers = found_at_scale(self._find, given.image, self.scale)
        return [replace(given, finger=finger) for finger in fingers]

    def _find(self, image: Grey) -> list[Region]:
        return find_fingers(image) if self.separate else [find_finger(image)]


@dataclass(frozen=True)
class Segment(FindFingers):
    """Finds the fingers as the matcher does, without residue or print."""

    name = "segment"

    def apply(self, given: Print) -> list[Print]:
        known = given.segmented and all(each.scale == self.scale for each in given.segmented)
        fingers = given.segmented if known else segment(given.image, self.scale)
        return [replace(given, finger=finger) for finger in fingers]


@dataclass(frozen=True)
class DropPadding(Stage):
    name = "drop-padding"

    def apply(self, given: Print) -> list[Print]:
        return [replace(given, finger=without_padding(given.region))]


@dataclass(frozen=True)
class Measurement(Stage):
    """A stage that adds features and changes nothing else."""

    def apply(self, given: Print) -> list[Print]:
        return [replace(given, features=given.features | self.measure(given))]

    @abstractmethod
    def measure(self, given: Print) -> Features: ...

    @abstractmethod
    def placeholders(self) -> Features:
        """Features of the right names and shapes, without an image."""


@dataclass(frozen=True)
class MeasureTraits(Measurement):
    name = "measure-traits"

    traits: tuple[str, ...]

    def measure(self, given: Print) -> Features:
        finger = given.region
        return {name: np.array(TRAITS[name].of(finger), np.float32) for name in self.traits}

    def placeholders(self) -> Features:
        if unknown := set(self.traits) - TRAITS.keys():
            raise UnknownPartError(f"the trait {min(unknown)!r}")
        return {name: np.zeros(()) for name in self.traits}


@dataclass(frozen=True)
class MeasureWhite(Measurement):
    name = "measure-white"

    def measure(self, given: Print) -> Features:
        return {WHITE: np.array(grey_range(given.region)[1], np.float32)}

    def placeholders(self) -> Features:
        return {WHITE: np.zeros(())}


@dataclass(frozen=True)
class Describe(Measurement):
    name = "describe"

    output: str
    channel: Channel
    whole_frame: bool = False
    prepared: bool = True  # for a linear head; if not, the descriptors' own values
    halves: bool = False  # also describe eight wedges of the finger
    wedge: int = 4  # the eighths of the finger that each of them spans

    def measure(self, given: Print) -> Features:
        region = Region.whole(given.image) if self.whole_frame else given.region
        features = {self.output: self.channel.describe(region)}
        if self.halves:
            features[self.output + WEDGES] = self.channel.describe_wedges(region, self.wedge)
        if self.prepared:
            return {name: self.channel.prepared(rows) for name, rows in features.items()}
        return features

    def placeholders(self) -> Features:
        rows = {self.output: 1, self.output + WEDGES: SECTORS} if self.halves else {self.output: 1}
        return {name: np.ones((count, self.channel.length)) for name, count in rows.items()}

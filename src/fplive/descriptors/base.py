"""The one interface of all descriptors."""

from abc import ABC, abstractmethod
from dataclasses import Field, dataclass, field, fields
from functools import cache
from typing import Any, ClassVar

import numpy as np

from fplive.arrays import Array, Floats, Ints, Mask
from fplive.descriptors.banks import Banks
from fplive.descriptors.cells import count_codes
from fplive.errors import CannotJudgeError, Cause, SetupError
from fplive.ridges.region import Region

SECTORS = 8
WHOLE = np.ones((1, SECTORS), np.float32)
ROBUST = "turns=yes:varied=yes:casts=yes:whiten=yes:halves=yes"  # the default's `preset`


@dataclass(frozen=True)
class Descriptor(ABC):
    """Turns a region into rows of features. A subclass's fields are its SPEC parameters.

    A new parameter's default gives the old features: stored files that do not name it rely on that.

    >>> class Contrast(Descriptor):
    ...     name, length, is_histogram = "contrast", 1, False
    ...     def describe(self, region):
    ...         return region.image[region.mask].std().reshape(1, 1)
    >>> LivenessFeatures(Contrast).fit_transform(["live.png", "fake.png"]).shape
    (2, 1)
    """

    name: ClassVar[str]
    votes: ClassVar[bool] = False  # many rows that each vote, instead of one row
    is_histogram: ClassVar[bool] = True  # if so, a head weighs the values' square roots
    preset: ClassVar[str] = ""  # its usual settings for training, such as "turns=yes"

    banks: Banks = field(repr=False, compare=False)

    @property
    @abstractmethod
    def length(self) -> int: ...

    @abstractmethod
    def describe(self, region: Region) -> Floats:
        """(rows, length). Raises `CannotJudgeError` if the region holds nothing to describe."""

    def describe_wedges(self, region: Region, width: int) -> Floats:
        """(8, length): a row for each run of `width` neighbouring sectors of the region."""
        rows, columns = np.nonzero(region.mask)
        described = []
        for inside in wedges(width)[:, sectors_of(rows, columns)].astype(bool):
            mask = region.mask.copy()
            mask[rows, columns] = inside
            described.append(self.describe(region.masked(mask)).mean(axis=0))
        return np.array(described)

    @property
    def filters(self) -> dict[str, Array]:
        """The banks that a bundle must carry for this descriptor."""
        return {}

    @property
    def credit(self) -> str | None:
        """Where those banks come from, and on what terms, for a bundle's card."""
        return None

    @property
    def blocks(self) -> tuple[int, ...]:
        """The lengths of the parts of a row that stand on their own, such as scales."""
        return (self.length,)

    @classmethod
    def parameters(cls) -> dict[str, Field[Any]]:
        return {each.name: each for each in fields(cls) if each.name != "banks"}

    def settings(self) -> dict[str, str]:
        """Each parameter's value, as a SPEC writes it."""
        return {name: _written(getattr(self, name)) for name in self.parameters()}

    def spec(self, *, explicit: bool = False) -> str:
        """The SPEC that builds this descriptor. An explicit one does not rely on defaults."""
        settings = [
            f"{name}={_written(value)}"
            for name, parameter in self.parameters().items()
            if (value := getattr(self, name)) != parameter.default or explicit
        ]
        return ":".join([self.name, *settings])

    def require(self, holds: bool, rule: str) -> None:
        if not holds:
            raise SetupError(f"the descriptor {self.spec()} is not valid: {rule}")


def _written(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value).replace("e+", "e")  # in a SPEC, a plus joins descriptors


@cache
def wedges(width: int) -> Floats:
    """Row n is 1 for `width` sectors, from the nth on."""
    return np.array([np.roll(np.arange(SECTORS) < width, n) for n in range(SECTORS)], np.float32)


def sectors_of(rows: Ints, columns: Ints) -> Array:
    """Which eighth of the circle about their centre each of these places lies in."""
    y, x = (each.astype(np.float32) - float(each.sum() / len(each)) for each in (rows, columns))
    angles = np.arctan2(y, x)
    return np.asarray((angles * (SECTORS / 2 / np.pi) + SECTORS).astype(np.uint16) & (SECTORS - 1))


def frequencies(counts: Array) -> Floats:
    total = counts.sum()
    if not total:
        raise CannotJudgeError(Cause.NO_FINGER, "the region holds no pixel to describe")
    return np.asarray(counts / total)


def histogram(codes: Array, mask: Mask, bins: int) -> Floats:
    """Frequencies of the codes under the mask, which loses the border that `codes` lacks."""
    return frequencies(count_codes(codes, bins, trimmed(mask, codes.shape)))


def trimmed(pixels: Array, shape: tuple[int, ...]) -> Array:
    """The middle of `pixels`, of the given shape."""
    top, left = ((have - want) // 2 for have, want in zip(pixels.shape, shape, strict=True))
    return pixels[top : top + shape[0], left : left + shape[1]]

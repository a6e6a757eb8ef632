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
    """The base class of descriptors, which turn a region of an image into rows of features.

    A subclass defines `name`, `length` and `describe`. If it has settings, as in "greys:bins=16",
    it is a `@dataclass(frozen=True)` and they are its fields. Each has a default: a bool, an int,
    a float, or a str of letters, digits, ".", "-" and "_". In `__post_init__`, `require` refuses a
    wrong one. The default of a setting that you add later must give the earlier features, since
    saved bundles rely on that. `fplive.testing.check_descriptor` checks a subclass.

    Parameters
    ----------
    banks : Banks
        Where filter files are found. fplive passes it when it builds the descriptor.

    Attributes
    ----------
    name : str
        Lower-case letters, digits, "-" and "_". A built-in name always means the built-in one.
    length : int
        The number of values in a row.
    is_histogram : bool, default=True
        If true, the classifier weighs square roots. Set it to false if values can be negative.
    votes : bool, default=False
        If true, `describe` gives many rows, and each one votes.
    preset : str, default=""
        Its usual settings for training, such as "turns=yes:whiten=yes".

    Examples
    --------
    >>> class Contrast(Descriptor):
    ...     name, length, is_histogram = "contrast", 1, False
    ...     def describe(self, region):
    ...         return region.image[region.mask].std().reshape(1, 1)
    >>> LivenessFeatures(Contrast).fit_transform(["live.png", "fake.png"]).shape
    (2, 1)
    """

    name: ClassVar[str]
    votes: ClassVar[bool] = False
    is_histogram: ClassVar[bool] = True
    preset: ClassVar[str] = ""

    banks: Banks = field(repr=False, compare=False)

    @property
    @abstractmethod
    def length(self) -> int:
        """The number of values in a row."""

    @abstractmethod
    def describe(self, region: Region) -> Floats:
        """Computes the features of a region. Many threads may call it at once.

        Parameters
        ----------
        region : Region
            Its `image` is 8-bit grey, cropped to the finger with up to 8 pixels around it. Its
            `mask` is true on the finger; the other pixels may only feed a filter's window. Do not
            write to either. Its `scale` is the image's pixels for each pixel at the reference
            ridge period.

        Returns
        -------
        ndarray of floats, of shape (n_rows, length)
            There is one row, unless the descriptor `votes`.

        Raises
        ------
        CannotJudgeError
            If the region holds nothing to describe. The image then gets -1000.
        """

    def describe_wedges(self, region: Region, width: int) -> Floats:
        """Gives 8 rows: one for each run of `width` neighbouring eighths of the region.

        Parameters
        ----------
        region : Region
            The finger.
        width : int
            The number of eighths in each run.
        """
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
        """The dataclass fields that are its settings, by name."""
        return {each.name: each for each in fields(cls) if each.name != "banks"}

    def settings(self) -> dict[str, str]:
        """Each parameter's value, as a SPEC writes it."""
        return {name: _written(getattr(self, name)) for name in self.parameters()}

    def spec(self, *, explicit: bool = False) -> str:
        """The SPEC that builds this descriptor.

        Parameters
        ----------
        explicit : bool, default=False
            Whether to name the settings that are at their defaults too.
        """
        settings = [
            f"{name}={_written(value)}"
            for name, parameter in self.parameters().items()
            if (value := getattr(self, name)) != parameter.default or explicit
        ]
        return ":".join([self.name, *settings])

    def require(self, holds: bool, rule: str) -> None:
        """Refuses a wrong setting. Call it in `__post_init__`.

        Parameters
        ----------
        holds : bool
            Whether the setting is valid.
        rule : str
            The rule for the message, such as "bins must be from 2 to 256".

        Raises
        ------
        SetupError
            If `holds` is false.
        """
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

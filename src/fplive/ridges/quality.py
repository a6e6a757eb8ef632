"""How good a capture is, and what the person at the scanner can do about a poor one."""

from collections.abc import Sequence
from enum import StrEnum
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from fplive.arrays import Grey
from fplive.ridges.clutter import clarity
from fplive.ridges.mask import MIN_FINGER_PIXELS, finger_mask
from fplive.ridges.orientation import ridge_field
from fplive.ridges.region import CELL, Region
from fplive.ridges.tone import grey_range, log_density

MIN_ENROLMENT_QUALITY = 20  # below it, a print is too poor to enrol, and gets advice
FAIR = 50  # below it, the capture may be why a print was rejected

# Quality is a product of factors. Each rises from 0 to 1 between these values of its measure.
AREA = (0, 50_000)  # pixels at the reference ridge period
CLARITY = (0.05, 0.5)
DEPTH = (0.04, 0.13)  # the valleys' usual contrast, as a share of the finger's range of greys
ONE_WAY = (1.0, 0.65)  # 1 if all contrast runs one way: the pattern's core is missing, or smeared
SKEW = (-2.4, -1.2)  # of the greys about their local level; thin ridges make it negative
DENSITY = (0.12, 0.3)  # optical; below it lies residue

TIP = 15_000  # pixels; so small a contact is too little to tell another fault by
SMEARED = 0.7  # of one way; a slide leaves only the ridges that run along it
SAMPLES = 1000  # cells, about


class Advice(StrEnum):
    """What to tell the person at the scanner. It does not affect any score.

    Attributes
    ----------
    PRESS_HARDER
        The print is faint, or its ridges are thin.
    DRY_THE_FINGER
        The valleys between the ridges are filled in.
    HOLD_STILL
        The print is smeared.
    COVER_MORE
        Too little of the finger touches the glass.
    CLEAN_THE_GLASS
        Residue or dirt obscures the print.

    Examples
    --------
    >>> print(Advice.PRESS_HARDER)
    press harder
    """

    PRESS_HARDER = "press harder"
    DRY_THE_FINGER = "dry the finger"
    HOLD_STILL = "hold still"
    COVER_MORE = "cover more of the glass"
    CLEAN_THE_GLASS = "clean the glass"


Factor: TypeAlias = tuple[float, Advice]  # 0 to 1, and what would raise it


class Assessment(NamedTuple):
    quality: int  # 0 to 100
    advice: Advice | None  # None for a good capture


def assess(
    image: Grey, fingers: Sequence[Region], *, rejected: bool = False, faint: bool = False
) -> Assessment:
    """`fingers` are all that were found in `image`. The best one counts; without one, it is 0.

    A `rejected` print gets advice sooner. `faint` is for a caller who knows the sensor, and finds
    the ridges far paler than a finger's.
    """
    if not fingers:
        mask = finger_mask(image)
        if np.count_nonzero(mask) < MIN_FINGER_PIXELS:
            return Assessment(0, Advice.COVER_MORE)
        advice = assess(image, [Region.around(image, mask)], rejected=True).advice
        # Good ridges that are no finger's were left by an earlier one.
        return Assessment(0, advice or Advice.CLEAN_THE_GLASS)
    factors = max(map(_factors, fingers), key=_quality)
    quality = _quality(factors)
    advice = min(factors)[1] if quality < (FAIR if rejected else MIN_ENROLMENT_QUALITY) else None
    if faint and advice in (None, Advice.DRY_THE_FINGER):  # a wet finger is dark
        advice = Advice.CLEAN_THE_GLASS
    return Assessment(quality, advice)


def _quality(factors: list[Factor]) -> int:
    return round(100 * prod(value for value, _ in factors))


def _factors(found: Region) -> list[Factor]:
    finger = found.at_reference
    if not finger.cells[0].size:
        return [(0, Advice.COVER_MORE)]
    depth, one_way, skew = _relief(finger)
    smeared, shallow = one_way > SMEARED, depth < DEPTH[1]
    filled = Advice.HOLD_STILL if smeared else Advice.DRY_THE_FINGER
    unclear = Advice.PRESS_HARDER if skew < -0.3 and not (smeared and shallow) else filled
    area = len(finger.cells[0]) * CELL**2
    factors = [
        (_rise(area, AREA), Advice.COVER_MORE),
        (_rise(one_way, ONE_WAY), Advice.HOLD_STILL if shallow else Advice.COVER_MORE),
        (_rise(clarity(finger), CLARITY), unclear),
        (_rise(depth, DEPTH), filled),
        (_rise(skew, SKEW), Advice.PRESS_HARDER),
        (_rise(np.exp(log_density(found)), DENSITY), Advice.CLEAN_THE_GLASS),
    ]
    return [(value, Advice.COVER_MORE if area < TIP else advice) for value, advice in factors]


def _relief(finger: Region) -> tuple[float, float, float]:
    """The measures of `DEPTH`, `ONE_WAY` and `SKEW`. None depends on the sensor's exposure."""
    every = max(1, len(finger.cells[0]) // SAMPLES)
    rows, columns = (each[::every] for each in finger.cells)
    field, (darkest, brightest) = ridge_field(finger), grey_range(finger)
    cells = rows * field.level.shape[1] + columns
    contrast, doubled = field.contrast.take(cells), 2 * field.normal.take(cells)
    energy = field.coherence.take(cells) * contrast**2
    middles = finger.image[CELL // 2 :: CELL, CELL // 2 :: CELL]
    swing = middles[rows, columns] - field.level.take(cells)
    square = swing * swing
    return (
        float(np.sort(contrast)[len(contrast) // 2] / (brightest - darkest + 1)),
        float(np.hypot(energy @ np.cos(doubled), energy @ np.sin(doubled)) / (energy.sum() + 1e-6)),
        float((square * swing).mean() / (square.mean() ** 1.5 + 1e-6)),
    )


def _rise(value: float, ends: tuple[float, float]) -> float:
    return min(max(float(value - ends[0]) / (ends[1] - ends[0]), 0), 1)

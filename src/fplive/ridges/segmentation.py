"""Segments an image into its fingers, for the matcher and the detector alike."""

from fplive.arrays import Grey
from fplive.ridges.fingers import find_fingers
from fplive.ridges.region import Region
from fplive.ridges.scales import found_at_scale


def segment(image: Grey, scale: float | None = None) -> list[Region]:
    """Each finger, the widest first. Raises `CannotJudgeError` where there is none.

    `scale` is the sensor's pixels for each one at the reference ridge period, if it is known.
    """
    return found_at_scale(find_fingers, image, scale or 1)

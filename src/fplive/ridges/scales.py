"""One finger at several resolutions.

Every size in this package suits a ridge period of about `REFERENCE_PERIOD` pixels. On a finer or a
coarser sensor, the mask and the orientation field come from a copy that is brought to that period.
"""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from fplive.arrays import Grey, Mask
from fplive.errors import CannotJudgeError
from fplive.ridges.mask import find_finger
from fplive.ridges.period import ridge_band
from fplive.ridges.region import CELL, Region, halved, on_other_cells, on_pixels, whole_cells

REFERENCE_PERIOD = 9.0  # an adult's at 500 dpi
AS_REFERENCE = (6.0, 12.0)  # people differ by this much at 500 dpi, so it needs no other scale
SCALE_STEP = 0.25
MOST_SCALE = 4.0


def scale_for(period: float) -> float:
    """A sensor's pixels for each one at the reference period."""
    if AS_REFERENCE[0] <= period <= AS_REFERENCE[1]:
        return 1.0
    return float(
        np.clip(round(period / REFERENCE_PERIOD / SCALE_STEP) * SCALE_STEP, 0.5, MOST_SCALE)
    )


def sensor_period(images: Iterable[Grey]) -> float:
    """The median ridge period, in pixels. Where there is no finger, the reference one."""
    periods = []
    for image in images:
        try:
            # A first look at a fine sensor's print is rough, but finds the scale for a second.
            scale = scale_for(ridge_band(find_finger(image)).period)
            periods.append(scale * ridge_band(find_finger(_reduced(image, scale))).period)
        except CannotJudgeError:
            continue
    return float(np.median(periods)) if periods else REFERENCE_PERIOD


def found_at_scale(find: Callable[[Grey], list[Region]], image: Grey, scale: float) -> list[Region]:
    """What `find` sees at the reference period, but with the image's own pixels."""
    if scale == 1:
        return find(image)
    return [_on_own_pixels(finger, image, scale) for finger in find(_reduced(image, scale))]


def coarser(region: Region) -> Region:
    """The region at half its resolution. Not `derived`: it refers back, which would be a cycle."""
    image = halved(whole_cells(region.image))
    mask = _carried(region, 1 / 2, image.shape)
    return Region(image, mask, scale=region.scale / 2, reference=region.at_reference)


def _reduced(image: Grey, scale: float) -> Grey:
    method = cv2.INTER_AREA if scale > 1 else cv2.INTER_CUBIC
    return cv2.resize(image, None, fx=1 / scale, fy=1 / scale, interpolation=method)


def _on_own_pixels(finger: Region, image: Grey, scale: float) -> Region:
    rows, columns = (slice(round(s.start * scale), round(s.stop * scale)) for s in finger.box)
    pixels = np.ascontiguousarray(image[rows, columns])
    mask = _carried(finger, scale, pixels.shape)
    return Region(pixels, mask, (rows.start, columns.start), scale, finger)


def _carried(region: Region, zoom: float, shape: tuple[int, ...]) -> Mask:
    """The region's mask, in whole cells, for its image enlarged by `zoom`."""
    cells = region.mask[::CELL, ::CELL].astype(np.float32)
    covered = on_other_cells(cells, zoom, (-(-shape[0] // CELL), -(-shape[1] // CELL))) >= 0.5
    return np.ascontiguousarray(on_pixels(covered)[: shape[0], : shape[1]])

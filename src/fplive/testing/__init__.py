"""The contract of a descriptor, as a check that needs no test framework."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from fplive.arrays import Floats
from fplive.descriptors.banks import Banks
from fplive.descriptors.base import SECTORS, Descriptor
from fplive.descriptors.registry import Spec, make_descriptor, parse_descriptor
from fplive.errors import CannotJudgeError
from fplive.liveness.parameters import WEDGE
from fplive.ridges.mask import find_finger
from fplive.ridges.region import Region
from fplive.training.synthetic import synthetic_print

__all__ = ["check_descriptor"]


def check_descriptor(descriptor: Spec | Descriptor) -> None:
    """Checks that a descriptor keeps the contract that the built-in ones keep.

    The rules cover shapes, finite values, repeatability, threads, pickling, flat images, tiny
    masks and dirt on the glass. An error that the descriptor itself raises passes through.

    Parameters
    ----------
    descriptor : subclass of Descriptor, Descriptor or str
        A class, an instance, or an installed name with its settings, such as "greys:bins=16".

    Raises
    ------
    AssertionError
        With the first rule that the descriptor breaks.
    SetupError
        If the name or a setting is not valid, or the class lacks a member that it needs.

    Examples
    --------
    >>> check_descriptor("lbp")
    """
    if not isinstance(descriptor, Descriptor):
        descriptor = parse_descriptor(descriptor, Banks())
    for check in (_prints, _settings, _copies, _flat_images, _tiny_masks, _glass):
        check(descriptor)


def _require(descriptor: Descriptor, holds: object, rule: str) -> None:
    if not holds:
        raise AssertionError(f"the descriptor {descriptor.spec()} must {rule}")


def _rows(descriptor: Descriptor, region: Region, place: str = "a print") -> Floats:
    image, mask = region.image.copy(), region.mask.copy()
    rows = descriptor.describe(region)

    def require(holds: object, rule: str) -> None:
        _require(descriptor, holds, f"{rule}, and does not on {place}")

    require(np.array_equal(image, region.image), "leave the region's image as it is")
    require(np.array_equal(mask, region.mask), "leave the region's mask as it is")
    require(isinstance(rows, np.ndarray) and rows.dtype.kind == "f", "give an array of floats")
    require(rows.shape[1:] == (descriptor.length,), f"give the shape (rows, {descriptor.length})")
    require(len(rows) if descriptor.votes else len(rows) == 1, "give one row, unless it `votes`")
    require(np.isfinite(rows).all(), "give finite values or raise CannotJudgeError")
    if descriptor.is_histogram and not descriptor.votes:
        require(rows.min() >= 0, "give no negative value while `is_histogram` is true")
    return rows


def _prints(descriptor: Descriptor) -> None:
    image = synthetic_print(1, 1, True, (221, 190))
    for region_of in (find_finger, Region.whole):
        rows, again = (_rows(descriptor, region_of(image.copy())) for _ in range(2))
        _require(descriptor, np.array_equal(rows, again), "give the same rows each time")
        _require(descriptor, len(rows) > 1 or not descriptor.votes, "give many rows, as it `votes`")
    _require(descriptor, sum(descriptor.blocks) == descriptor.length, "fill `length` with `blocks`")
    if not descriptor.votes:
        shape = descriptor.describe_wedges(find_finger(image), WEDGE).shape
        _require(descriptor, shape == (SECTORS, descriptor.length), "give a row for each wedge")


def _settings(descriptor: Descriptor) -> None:
    read = make_descriptor(type(descriptor), descriptor.settings(), descriptor.banks)
    _require(descriptor, read == descriptor, "be the same when its settings are read back")


def _copies(descriptor: Descriptor) -> None:
    images = [synthetic_print(finger, 1, True) for finger in range(3)]
    copy = pickle.loads(pickle.dumps(descriptor))
    with ThreadPoolExecutor(len(images)) as pool:
        described = list(pool.map(copy.describe, map(find_finger, images)))
    for rows, image in zip(described, images, strict=True):
        same = np.array_equal(rows, _rows(descriptor, find_finger(image)))
        _require(descriptor, same, "give the same rows on threads, and after pickling")


def _flat_images(descriptor: Descriptor) -> None:
    for level in (0, 255):
        with suppress(CannotJudgeError):
            _rows(descriptor, Region.whole(np.full((64, 64), level, np.uint8)), "a flat image")


def _tiny_masks(descriptor: Descriptor) -> None:
    image = synthetic_print(1, 1, True)
    for side in (5, 1, 0):
        mask = np.zeros(image.shape, bool)
        mask[100 : 100 + side, 100 : 100 + side] = True
        region = Region.around(image, mask) if side else Region(image, mask)
        with suppress(CannotJudgeError):
            _rows(descriptor, region, f"a mask of {side * side} pixels")
            _require(descriptor, side, "read the mask, and raise CannotJudgeError if it is empty")


def _glass(descriptor: Descriptor) -> None:
    clean = np.pad(synthetic_print(2, 1, True), 32, constant_values=200)
    dirty = clean.copy()
    dirty[4:20:5, 4:200:31] = 120
    first, second = (_rows(descriptor, find_finger(each)) for each in (clean, dirty))
    _require(descriptor, np.array_equal(first, second), "ignore dirt on the glass")

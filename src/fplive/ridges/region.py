"""The part of an image that a descriptor reads."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar, cast

import cv2
import numpy as np

from fplive.arrays import Array, Grey, Ints, Mask

CELL = 4  # pixels; masks and orientations are kept on a grid of square cells
CONTEXT = 8  # pixels kept around a mask: the reach of the widest filter, and whole cells

T = TypeVar("T")


@dataclass(frozen=True)
class Region:
    """The part of an image that a descriptor reads: pixels, and a mask of those that count.

    The pixels outside the mask only feed the filters' windows.

    Attributes
    ----------
    image : ndarray of uint8, shape (height, width)
        The grey pixels.
    mask : ndarray of bool, shape (height, width)
        True at the pixels that count.
    corner : tuple of (int, int), default=(0, 0)
        The row and the column of its first pixel in the whole image.
    scale : float, default=1
        The number of its pixels for each pixel at the reference ridge period.
    reference : Region or None, default=None
        The same area at the reference ridge period, whose ridge field this region uses.

    Examples
    --------
    >>> import numpy as np
    >>> region = Region.whole(np.full((4, 6), 200, np.uint8))
    >>> region.image[region.mask].shape
    (24,)
    """

    image: Grey
    mask: Mask
    corner: tuple[int, int] = (0, 0)
    scale: float = 1
    reference: "Region | None" = None
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def whole(cls, image: Grey) -> Self:
        """Make a region in which every pixel counts.

        Parameters
        ----------
        image : ndarray of uint8, shape (height, width)
            The grey pixels.

        Returns
        -------
        Region
            The whole image.
        """
        return cls(image, np.ones(image.shape, bool))

    @classmethod
    def around(cls, image: Grey, mask: Mask) -> Self:
        """Crop an image to a mask's bounding box, so that no work is spent on the glass.

        Parameters
        ----------
        image : ndarray of uint8, shape (height, width)
            The grey pixels.
        mask : ndarray of bool, shape (height, width)
            True at the pixels that count.

        Returns
        -------
        Region
            The box, with a margin of about 8 pixels for the filters.
        """
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        rows, columns = _widened(top, height), _widened(left, width)
        pixels, kept = (np.ascontiguousarray(each[rows, columns]) for each in (image, mask))
        return cls(pixels, kept, (rows.start, columns.start))

    @property
    def box(self) -> tuple[slice, slice]:
        """The slices of rows and columns that give its place in the whole image."""
        (top, left), (height, width) = self.corner, self.image.shape
        return np.s_[top : top + height, left : left + width]

    @property
    def at_reference(self) -> "Region":
        """The same area at the reference ridge period, which may be this region itself."""
        return self.reference or self

    def masked(self, mask: Mask) -> Self:
        """Give the same pixels another mask.

        Parameters
        ----------
        mask : ndarray of bool, shape (height, width)
            True at the pixels that count.

        Returns
        -------
        Region
            A new region, which shares this one's pixels and ridge field.
        """
        return replace(self, mask=mask, reference=self.at_reference)

    @property
    def cell_mask(self) -> Mask:
        """The mask on the grid of whole cells of 4 x 4 pixels. Do not change it."""
        return self.derived(_cell_mask)

    @property
    def cells(self) -> tuple[Ints, ...]:
        """The rows and the columns of the whole cells under the mask."""
        return self.derived(_cells)

    def derived(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """Compute something from this region once, so that all its readers share the result.

        Parameters
        ----------
        compute : callable
            It is called as `compute(region, *arguments)`.
        *arguments : hashable
            The further arguments. Each set of them has a result of its own.

        Returns
        -------
        object
            What `compute` returned. Do not change it.
        """
        key = compute, arguments
        if key not in self._derived:
            self._derived[key] = compute(self, *arguments)
        return cast(T, self._derived[key])


def _cells(region: Region) -> tuple[Ints, ...]:
    places, width = np.flatnonzero(region.cell_mask), region.cell_mask.shape[1]
    rows = places // width  # in a fifth of the time of np.nonzero
    return rows, places - width * rows


def _cell_mask(region: Region) -> Mask:
    return whole_cells(region.mask)[::CELL, ::CELL].copy()


def whole_cells(pixels: Array) -> Array:
    """Drops the last rows and columns that do not fill a cell."""
    height, width = pixels.shape
    return pixels[: height - height % CELL, : width - width % CELL]


def on_pixels(cells: Mask) -> Mask:
    """Each cell's value at all its pixels."""
    # cells.repeat(4, axis=1), but quicker: the product holds a cell's 0 or 1 in each of its bytes.
    return (cells.astype(np.uint32, order="C") * 0x01010101).view(bool).repeat(CELL, axis=0)


def halved(pixels: Array) -> Array:
    """The means of 2 x 2 blocks."""
    return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def on_other_cells(values: Array, zoom: float, shape: tuple[int, ...]) -> Array:
    """Values on a grid of cells, interpolated for the cells of that image enlarged by `zoom`."""
    offset = (1 / zoom - 1) / 2
    source = np.array([[1 / zoom, 0, offset], [0, 1 / zoom, offset]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(values, source, shape[1::-1], None, flags, cv2.BORDER_REPLICATE)


def _widened(start: int, length: int) -> slice:
    # Whole cells before the start keep the mask on its grid.
    return slice(start - min(CONTEXT, start - start % CELL), start + length + CONTEXT)

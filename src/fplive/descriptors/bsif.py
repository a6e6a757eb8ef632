"""Binarised statistical image features (Ghiani's thesis, 4.1.3 and 4.1.4)."""

from dataclasses import dataclass

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Grey, Ints, Mask
from fplive.descriptors.banks import SHAPE_RULE, SHAPES, bank_name
from fplive.descriptors.base import Descriptor, histogram, trimmed
from fplive.descriptors.cells import cell_patches, gathered, packed, row_matrix, row_runs
from fplive.ridges.region import CELL, Region

LARGEST_DIRECT = 5  # for wider windows cv2.filter2D is slower than cells, and from 13 on inexact
CELLS_AT_ONCE = 512  # keeps the responses in the processor's cache
MULTI_SCALE_WINDOWS = range(5, 18, 2)


def bsif_codes(image: Grey, filters: Array, mask: Mask | None = None) -> Array:
    """The code of each pixel, shaped as `image`. Outside `mask`, codes may be left 0.

    The filters, (bits, side, side) whole numbers, are correlated with the image, whose border
    wraps around. A response above zero sets a bit; the first filter gives the highest.
    """
    if filters.shape[1] <= LARGEST_DIRECT:
        return _by_filtering(image, filters)
    return _by_cells(image, filters, mask)


def _by_filtering(image: Grey, filters: Array) -> Array:
    reach = filters.shape[1] // 2
    padded = cv2.copyMakeBorder(image, reach, reach, reach, reach, cv2.BORDER_WRAP)
    pixels = padded.astype(np.float32)
    signs, response = np.empty((len(filters), *pixels.shape), bool), np.empty_like(pixels)
    for kernel, sign in zip(filters.astype(np.float32), signs, strict=True):
        np.greater(cv2.filter2D(pixels, -1, kernel, dst=response), 0, out=sign)
    return trimmed(packed(signs), image.shape)


def _by_cells(image: Grey, filters: Array, mask: Mask | None) -> Array:
    bits, side, _ = filters.shape
    height, width = image.shape
    reach, below, beside = side // 2, -height % CELL, -width % CELL
    padded = cv2.copyMakeBorder(image, reach, reach + below, reach, reach + beside, cv2.BORDER_WRAP)
    patches, matrix = cell_patches(padded, side), row_matrix(filters)
    down, across, _ = patches.shape
    cells = np.arange(down * across) if mask is None else _touched_cells(mask)
    codes = np.zeros((CELL, CELL, down * across), np.uint16)
    for start in range(0, len(cells), CELLS_AT_ONCE):
        batch = cells[start : start + CELLS_AT_ONCE]
        signs = matrix @ row_runs(gathered(patches, *divmod(batch, across)), side) > 0
        codes[..., batch] = packed(signs.reshape(CELL, bits, CELL, -1).swapaxes(0, 1))
    # Merging the columns of each row of a cell puts the pixels back in order.
    rows = [cv2.merge(list(row.reshape(CELL, down, across))).reshape(down, -1) for row in codes]
    return np.stack(rows, axis=1).reshape(down * CELL, -1)[:height, :width]


def _touched_cells(mask: Mask) -> Ints:
    below, beside = (-n % CELL for n in mask.shape)
    padded = cv2.copyMakeBorder(mask.view(np.uint8), 0, below, 0, beside, cv2.BORDER_REPLICATE)
    fours = padded.view(np.uint32)  # a row of a cell as one number: not 0 if any pixel is set
    return np.flatnonzero(np.bitwise_or.reduce(fours.reshape(-1, CELL, fours.shape[1]), axis=1))


@dataclass(frozen=True)
class _Bsif(Descriptor):
    """A histogram for each of its banks."""

    @property
    def credit(self) -> str:
        return f"BSIF {self.banks.origin}"

    def describe(self, region: Region) -> Floats:
        image, mask = region.image, region.mask
        histograms = [
            histogram(bsif_codes(image, bank, mask), mask, 1 << len(bank))
            for bank in self.filters.values()
        ]
        return np.concatenate(histograms)[None]


@dataclass(frozen=True)
class Bsif(_Bsif):
    name = "bsif"

    window: int = 5
    bits: int = 12

    def __post_init__(self) -> None:
        self.require((self.window, self.bits) in SHAPES, SHAPE_RULE)

    @property
    def length(self) -> int:
        return 1 << self.bits

    @property
    def filters(self) -> dict[str, Array]:
        return {bank_name(self.window, self.bits): self.banks.bsif(self.window, self.bits)}


@dataclass(frozen=True)
class MultiScaleBsif(_Bsif):
    name = "msbsif"
    preset = "energy=99"

    bits: int = 12

    def __post_init__(self) -> None:
        self.require((5, self.bits) in SHAPES, "bits must be from 5 to 12")

    @property
    def length(self) -> int:
        return sum(self.blocks)

    @property
    def blocks(self) -> tuple[int, ...]:
        return (1 << self.bits,) * len(MULTI_SCALE_WINDOWS)

    @property
    def filters(self) -> dict[str, Array]:
        return {bank_name(w, self.bits): self.banks.bsif(w, self.bits) for w in MULTI_SCALE_WINDOWS}

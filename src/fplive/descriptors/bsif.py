"""Binarised statistical image features (Ghiani's thesis, 4.1.3 and 4.1.4)."""

from dataclasses import dataclass

import numpy as np

from fplive.arrays import Array, Floats, Grey, Mask
from fplive.descriptors.banks import SHAPE_RULE, SHAPES, bank_name
from fplive.descriptors.base import Descriptor, histogram
from fplive.descriptors.cells import cell_matrix, cell_patches, packed
from fplive.ridges.region import CELL, Region

CELLS_AT_ONCE = 1024  # keeps the responses in the processor's cache
MULTI_SCALE_WINDOWS = range(5, 18, 2)


def bsif_codes(image: Grey, filters: Array, mask: Mask | None = None) -> Array:
    """The code of each pixel, shaped as `image`. Cells outside `mask` are skipped and left 0.

    The filters, (bits, side, side) whole numbers, are correlated with the image, whose border
    wraps around. A response above zero sets a bit; the first filter gives the highest.
    """
    bits, side, _ = filters.shape
    height, width = image.shape
    spare = (0, -height % CELL), (0, -width % CELL)
    padded = np.pad(image, np.add(spare, side // 2), mode="wrap")
    wanted = np.pad(np.ones(image.shape, bool) if mask is None else mask, spare)
    down, across = len(wanted) // CELL, wanted.shape[1] // CELL
    rows, columns = np.nonzero(wanted.view(np.uint32).reshape(down, CELL, across).any(axis=1))
    patches, matrix = cell_patches(padded, side), cell_matrix(filters)
    codes = np.zeros((down, CELL, across, CELL), np.uint16)
    for start in range(0, len(rows), CELLS_AT_ONCE):
        row, column = rows[start : start + CELLS_AT_ONCE], columns[start : start + CELLS_AT_ONCE]
        responses = matrix @ patches[row, column].astype(np.float32).T
        signs = (responses > 0).reshape(bits, CELL, CELL, -1)
        codes[row, :, column] = packed(signs).transpose(2, 0, 1)
    return codes.reshape(wanted.shape)[:height, :width]


def _describe(region: Region, banks: dict[str, Array]) -> Floats:
    histograms = [
        histogram(bsif_codes(region.image, filters, region.mask), region.mask, 1 << len(filters))
        for filters in banks.values()
    ]
    return np.concatenate(histograms)[None]


@dataclass(frozen=True)
class Bsif(Descriptor):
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

    def describe(self, region: Region) -> Floats:
        return _describe(region, self.filters)


@dataclass(frozen=True)
class MultiScaleBsif(Descriptor):
    name = "msbsif"

    energy: int = 99  # percent
    bits: int = 12

    def __post_init__(self) -> None:
        self.require(50 <= self.energy <= 99, "energy is a percentage from 50 to 99")
        self.require((5, self.bits) in SHAPES, "bits is from 5 to 12")

    @property
    def length(self) -> int:
        return sum(self.blocks)

    @property
    def blocks(self) -> tuple[int, ...]:
        return (1 << self.bits,) * len(MULTI_SCALE_WINDOWS)

    @property
    def kept_energy(self) -> float:
        return self.energy / 100

    @property
    def filters(self) -> dict[str, Array]:
        return {bank_name(w, self.bits): self.banks.bsif(w, self.bits) for w in MULTI_SCALE_WINDOWS}

    def describe(self, region: Region) -> Floats:
        return _describe(region, self.filters)

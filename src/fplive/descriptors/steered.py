"""The default descriptor: a filter bank that turns with the ridges.

Ten 5 x 5 filters, the Gaussian's derivatives across and along the ridge, give each pixel a
ten-bit code, as in BSIF. Since they follow the ridge, the codes do not depend on the finger's
angle, and they tell a pore or a ragged edge from the ridge itself.
"""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Ints
from fplive.descriptors.base import ROBUST, SECTORS, WHOLE, Descriptor, sectors_of, wedges
from fplive.descriptors.cells import cell_patches, gathered, packed, row_matrix, row_runs
from fplive.errors import CannotJudgeError, Cause
from fplive.ridges.orientation import ridge_field
from fplive.ridges.region import CELL, Region
from fplive.ridges.scales import coarser
from fplive.ridges.tone import log_toned

SIDE = 5
SIGMA = 0.8
ORDERS = ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1), (3, 0), (0, 3), (2, 1), (1, 2), (2, 2))
DIRECTIONS = 16
GAIN = 2048  # the length of each whole-number filter
CODES = 256  # what is left of ten bits once mirror images count as one
OCTAVES = 8  # of a response's strength against the local contrast, from 1/32 up
WEAKEST = 1 / 32
MIDDLE = np.s_[:, 1:3, 1:3]  # the four middle pixels of a cell are enough to sample the strengths
MIN_CONTRAST = 0.5  # grey levels
MOST_SCALES = 4
CELLS_AT_ONCE = 6144
# Mirroring flips the sign of an odd derivative, so only an even one's sign means something.
SIGNED = np.array([across % 2 == along % 2 == 0 for across, along in ORDERS])
STRENGTHS = OCTAVES * (len(ORDERS) + int(SIGNED.sum()))
SIDED_CODES = 2 << len(ORDERS)  # ten signs, and whether the pixel is in a valley
SLOTS = len(ORDERS) * 4 * OCTAVES
_EXPONENTS = np.uint8(127), np.uint8(127 + OCTAVES - 1)  # of the first and the last octave
_FILTER_OFFSETS = 4 * OCTAVES * np.arange(len(ORDERS), dtype=np.uint16).reshape(-1, 1, 1, 1)


def steered_bank() -> Array:
    """(directions, 11, 5, 5) whole numbers. The last filter is a plain blur that sums to `GAIN`."""
    from numpy.polynomial.hermite_e import HermiteE  # a bundle has its own bank, and need not wait

    v, u = np.indices((SIDE, SIDE)) - SIDE // 2
    bell = np.exp(-(u**2 + v**2) / (2 * SIGMA**2))
    blur = np.exp(-(u**2 + v**2) / 2)
    bank = np.empty((DIRECTIONS, len(ORDERS) + 1, SIDE, SIDE))
    bank[:, -1] = blur / blur.sum()
    for index, angle in enumerate(np.arange(DIRECTIONS) * np.pi / DIRECTIONS):
        across = (u * np.cos(angle) + v * np.sin(angle)) / SIGMA
        along = (v * np.cos(angle) - u * np.sin(angle)) / SIGMA
        for bit, (first, second) in enumerate(ORDERS):
            shape = HermiteE.basis(first)(across) * HermiteE.basis(second)(along)
            derivative = (shape - np.average(shape, weights=bell)) * bell
            bank[index, bit] = derivative / np.linalg.norm(derivative)
    whole = np.rint(GAIN * bank).astype(np.int32)
    # The centre takes up the rounding error, which keeps each filter's symmetry.
    whole[..., SIDE // 2, SIDE // 2] -= whole.sum(axis=(2, 3)) - ([0] * len(ORDERS) + [GAIN])
    return whole


@dataclass(frozen=True)
class Texture:
    """Counts of pixels by sector of the finger, and then in ridges (0) or in valleys (1)."""

    codes: Floats  # (sectors, 2, codes)
    strengths: Floats  # (sectors, 2, octaves of each filter, by sign where that means something)


@dataclass(frozen=True)
class Steered(Descriptor):
    name = "steered"
    preset = ROBUST

    valleys: bool = True  # count ridges and valleys apart
    strengths: bool = True  # add histograms of the responses' strength
    scales: int = 2  # the image, then the image halved, and so on
    log: bool = True  # read the greys' logarithm, so that the tone curve does not matter

    def __post_init__(self) -> None:
        self.require(1 <= self.scales <= MOST_SCALES, f"scales must be from 1 to {MOST_SCALES}")

    @property
    def length(self) -> int:
        each_side = CODES + STRENGTHS if self.strengths else CODES
        return self.scales * (2 * each_side if self.valleys else each_side)

    @property
    def filters(self) -> dict[str, Array]:
        return {self.name: self.banks.get(self.name, steered_bank)}

    @property
    def credit(self) -> str:
        return "steered Gaussian derivatives"

    def describe(self, region: Region) -> Floats:
        return self._pooled(region, WHOLE)

    def describe_wedges(self, region: Region, width: int) -> Floats:
        return self._pooled(region, wedges(width))

    @cached_property
    def _bank(self) -> bytes:
        """As a key for what is computed once: Python keeps the hash of a bytes object."""
        return self.filters[self.name].tobytes()

    def _pooled(self, region: Region, parts: Floats) -> Floats:
        """A row for each of `parts`, which is 1 for the sectors that it holds."""
        if not region.cells[0].size:
            raise CannotJudgeError(Cause.NO_FINGER, "the region holds no pixel to describe")
        counts, starts, lengths = region.derived(_by_sector, self, self._bank)
        pooled = (parts @ counts).astype(float)
        pooled /= np.maximum(np.add.reduceat(pooled, starts, axis=1), 1).repeat(lengths, axis=1)
        return pooled


def _by_sector(region: Region, steered: Steered, bank: bytes) -> tuple[Floats, Ints, Ints]:
    """All the histograms side by side, a row for each sector; their starts and lengths."""
    region, histograms = log_toned(region) if steered.log else region, []
    for scale in range(steered.scales):
        region = coarser(region) if scale else region
        texture = region.derived(_count, bank)
        for counts in (texture.codes, texture.strengths)[: 1 + steered.strengths]:
            histograms.append(counts.reshape(SECTORS, -1) if steered.valleys else counts.sum(1))
    lengths = np.array([each.shape[1] for each in histograms])
    return np.concatenate(histograms, axis=1), lengths.cumsum() - lengths, lengths


def _count(region: Region, bank: bytes) -> Texture:
    codes = np.zeros(SECTORS * SIDED_CODES, np.float32)
    strengths = np.zeros(SECTORS * SLOTS + 1, np.float32)  # the last one stays 0
    rows, columns = region.cells
    if rows.size:
        field, sectors = ridge_field(region), sectors_of(rows, columns)
        places = rows * field.normal.shape[1] + columns
        directions = np.rint(field.normal.take(places) * (DIRECTIONS / np.pi)).astype(np.uint8)
        directions &= DIRECTIONS - 1
        order = np.argsort(directions, kind="stable")
        reach = SIDE // 2
        padded = cv2.copyMakeBorder(region.image, reach, reach, reach, reach, cv2.BORDER_REFLECT)
        patches = cell_patches(padded, SIDE)
        for start in range(0, len(order), CELLS_AT_ONCE):
            batch = order[start : start + CELLS_AT_ONCE]
            cells, sector = places.take(batch), sectors.take(batch)
            pixels = gathered(patches, rows.take(batch), columns.take(batch))
            responses = _respond(pixels, directions.take(batch), _matrices(bank))
            responses[-1] -= GAIN * field.level.take(cells)
            signs = responses > 0
            slots = _slots(responses, signs, field.contrast.take(cells) + MIN_CONTRAST)
            _add_counts(codes, packed(signs) + sector * SIDED_CODES)
            _add_counts(strengths, slots + (_FILTER_OFFSETS + sector * SLOTS))
            del responses  # so that the next batch reuses its memory
    return Texture(codes.take(_code_bins()).sum(axis=0), strengths.take(_slot_bins()).sum(axis=0))


def _add_counts(counts: Floats, codes: Array) -> None:
    bins = counts.size
    counts += cv2.calcHist([codes.reshape(1, -1)], [0], None, [bins], [0, bins]).ravel()


@cache
def _code_bins() -> Ints:
    """(4, sectors, 2, codes): the raw bins that add up to each of `Texture.codes`."""
    raw = np.arange(SECTORS * SIDED_CODES).reshape(SECTORS, -1, 2)
    return np.ascontiguousarray(raw[:, _mirror_classes()].transpose(2, 0, 3, 1))


@cache
def _slot_bins() -> Ints:
    """(2, sectors, 2, strengths): likewise. Only where a sign means nothing are there two."""
    raw = np.arange(SECTORS * SLOTS).reshape(SECTORS, len(ORDERS), 2, 2, OCTAVES).swapaxes(1, 2)
    unsigned = np.moveaxis(raw[:, :, ~SIGNED], 3, 0).reshape(2, SECTORS, 2, -1)
    signed = raw[:, :, SIGNED].reshape(SECTORS, 2, -1)
    return np.concatenate([unsigned, np.stack([signed, np.full_like(signed, raw.size)])], axis=3)


def _respond(patches: Array, sorted_directions: Array, matrices: Floats) -> Array:
    """(filters, 4, 4, cells)."""
    runs = row_runs(patches, SIDE)
    responses = np.empty((CELL, matrices.shape[1], len(patches)), np.float32)
    bounds = sorted_directions.searchsorted(np.arange(DIRECTIONS + 1, dtype=np.uint8)).tolist()
    for matrix, start, stop in zip(matrices, bounds, bounds[1:], strict=False):
        if start < stop:
            np.matmul(matrix, runs[..., start:stop], out=responses[..., start:stop])
    return responses.reshape(CELL, -1, CELL, len(patches)).swapaxes(0, 1)


def _slots(responses: Array, signs: Array, contrast: Floats) -> Array:
    """Each sampled response's bin among its filter's: by ridge or valley, sign and octave."""
    relative = np.multiply(responses[:-1][MIDDLE], 1 / (GAIN * WEAKEST) / contrast, order="C")
    # floor(log2(abs(relative))) + 127: a float32's exponent field. The cast drops its sign bit.
    bits = relative.view(np.uint32)
    slots: Array = np.right_shift(bits, 23, out=bits).astype(np.uint8).clip(*_EXPONENTS)
    sampled = signs[MIDDLE].copy().view(np.uint8)
    slots += sampled[:-1] * OCTAVES
    slots += sampled[-1] * (2 * OCTAVES) - _EXPONENTS[0]  # bytes wrap around, and back
    return slots


@lru_cache(maxsize=4)
def _matrices(bank: bytes) -> Floats:
    filters = np.frombuffer(bank, np.int32).reshape(DIRECTIONS, len(ORDERS) + 1, SIDE, SIDE)
    return np.array([row_matrix(each) for each in filters])


@cache
def _mirror_classes() -> Ints:
    """(256, 4): the codes that mirroring across or along the ridge turns into one another."""
    across, along = (int(packed(np.array(axis) % 2 == 1)) for axis in zip(*ORDERS, strict=True))
    images = np.arange(1 << len(ORDERS))[:, None] ^ [0, across, along, across ^ along]
    return np.asarray(images[images[:, 0] == images.min(axis=1)])

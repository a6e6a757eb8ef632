"""Filter banks: from the package, from a user's files, or from a bundle."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from fplive.arrays import Array
from fplive.errors import SetupError
from fplive.files.places import shipped

WINDOWS = range(3, 18, 2)
BITS = range(5, 13)
SHAPES = [(window, bits) for window in WINDOWS for bits in BITS if bits < window * window]
SHAPE_RULE = "window must be odd, from 3 to 17, and bits from 5 to 12 (up to 8 for window 3)"
# Half of a zero-sum filter's weight is positive, so its sums over 8-bit pixels stay below 2^24.
TOTAL_WEIGHT = 130_000
BSIF_SUFFIXES = (".npy", ".mat")
WEIGHTS_SUFFIX = ".safetensors"
NETWORK_SUFFIX = ".onnx"


def bank_name(window: int, bits: int) -> str:
    return f"bsif_{window}x{window}_{bits}bit"


class Banks:
    """Hands out the arrays that descriptors filter with, and reads each bank once."""

    def __init__(self, place: Path | None = None) -> None:
        """`place` is a bank's file or a folder of them; by default, the banks that ship."""
        suffix = place.suffix.lower() if place else ""
        # A file serves the descriptors of its own kind, and leaves the others their defaults.
        self._place = None if suffix in (WEIGHTS_SUFFIX, NETWORK_SUFFIX) else place
        self.weights_file = None if suffix in (*BSIF_SUFFIXES, NETWORK_SUFFIX) else place
        self.network_file = place  # it has no default
        self._held: dict[str, Array] = {}
        self._sealed = False

    @classmethod
    def stored(cls, banks: Mapping[str, Array]) -> "Banks":
        """A bundle's banks, and no others."""
        held = cls()
        held._held, held._sealed = dict(banks), True
        return held

    @property
    def origin(self) -> str:
        if self._place is None:
            return "learnt by fplive from CC0 and public-domain photographs"
        return f"the user's own, from {self._place.resolve().name}"

    def get(self, name: str, make: Callable[[], Array]) -> Array:
        if name not in self._held and not self._sealed:
            self._held[name] = make()
        return self._held[name]

    def together(
        self, names: Sequence[str], make: Callable[[], Sequence[Array]]
    ) -> dict[str, Array]:
        """As `get`, for arrays that come from one source."""
        if names[0] not in self._held and not self._sealed:
            self._held |= dict(zip(names, make(), strict=True))
        return {name: self._held[name] for name in names}

    def bsif(self, window: int, bits: int) -> Array:
        """Whole numbers, (bits, window, window)."""
        return self.get(bank_name(window, bits), lambda: whole_numbers(self._read(window, bits)))

    def _read(self, window: int, bits: int) -> Array:
        path = self._place or shipped("filters")
        if path.is_dir():
            names = (
                f"{bank_name(window, bits)}.npy",
                f"ICAtextureFilters_{window}x{window}_{bits}bit.mat",
            )
            found = [path / name for name in names if (path / name).is_file()]
            if not found:
                raise SetupError(f"{path} has neither {' nor '.join(names)}; name another folder")
            path = found[0]
        filters = _load(path)
        if filters.shape != (bits, window, window):
            raise SetupError(
                f"{path} does not hold {bits} filters of {window} x {window}; "
                "set the descriptor to match, as in bsif:window=7:bits=8"
            )
        if not (np.ptp(filters, axis=(1, 2)) > 0).all() or not np.isfinite(filters).all():
            raise SetupError(f"{path} holds a flat or damaged filter; learn the bank again")
        return filters


def _load(path: Path) -> Array:
    if not path.is_file():
        raise SetupError(f"there is no filter file or folder {path}")
    try:
        if path.suffix.lower() != ".mat":
            return np.asarray(np.load(path, allow_pickle=False), float)
        from scipy.io import loadmat

        return np.moveaxis(np.asarray(loadmat(path)["ICAtextureFilters"], float), 2, 0)
    except Exception as error:  # both readers have many ways to reject bad bytes
        raise SetupError(
            f"{path} is not a filter bank; name a .npy or an Oulu .mat file"
        ) from error


def whole_numbers(filters: Array) -> Array:
    """Scales and rounds filters so that each sums to exactly zero: a flat patch then gives 0."""
    flat = filters.reshape(len(filters), -1)
    flat = flat - flat.mean(axis=1, keepdims=True)
    flat *= TOTAL_WEIGHT / np.abs(flat).sum(axis=1, keepdims=True)
    floors = np.floor(flat)
    rank = np.argsort(np.argsort(floors - flat, kind="stable"), kind="stable")
    rounded = floors + (rank < -floors.sum(axis=1, keepdims=True))
    return np.asarray(rounded, np.int32).reshape(filters.shape)


def digest_of(banks: Mapping[str, Array]) -> str:
    return hashlib.sha256(b"".join(banks[name].tobytes() for name in sorted(banks))).hexdigest()

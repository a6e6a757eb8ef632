"""The ridge period: a quick estimate, and a robust one for unclear prints at any resolution."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fplive.arrays import Array, Floats, Grey
from fplive.ridges.orientation import ridge_field
from fplive.ridges.region import CELL, Region

PROFILES = 256  # about this many, spread over the mask
STEPS = np.arange(-24, 25, dtype=np.float32)  # pixels along a profile
FREQUENCIES = np.arange(3, 49) / 128  # periods from 43 pixels down to 2.7
PEAK_LEVEL = 0.8  # the frequency is the centre of what rises above this share of the highest
BAND = 1.3  # the ridges' band reaches this factor to either side of their frequency

WINDOW = 32  # pixels of a reduced copy
MOST_WINDOWS = 100  # of each copy; a larger one is sampled more sparsely
# Each copy is smaller by this step, and judges the periods that are about `JUDGED` in it.
STEP, JUDGED = 2**0.5, 5.0
FAINT = 0.3  # of a copy's strong contrast; a window this faint counts half
POWER = 4  # how steeply a vote falls with its peak's share of the energy
SPREAD = 0.12  # of the logarithm of one finger's periods


@dataclass(frozen=True)
class RidgeBand:
    period: float  # pixels from ridge to ridge
    share: float  # of the energy that lies near that period


def ridge_band(region: Region) -> RidgeBand:
    """From the spectra of short profiles across the ridges. Needs a whole cell. Computed once."""
    return region.derived(_band)


def _band(region: Region) -> RidgeBand:
    rows, columns = region.cells
    every = max(1, len(rows) // PROFILES)
    rows, columns = rows[::every, None], columns[::every, None]
    normal = ridge_field(region).normal[rows, columns]
    x, y = (
        (centre * CELL + (CELL - 1) / 2).astype(np.float32) + step * STEPS
        for centre, step in ((columns, np.cos(normal)), (rows, np.sin(normal)))
    )
    profiles = cv2.remap(region.image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    waves = np.square(profiles @ _waves())
    power = waves[:, : len(FREQUENCIES)] + waves[:, len(FREQUENCIES) :] + 1e-6
    # Each profile has one vote, so that a few strong edges cannot outweigh the rest.
    spectrum = (1 / len(power) / power.sum(axis=1)) @ power
    peak = np.maximum(spectrum - PEAK_LEVEL * spectrum.max(), 0)
    frequency = FREQUENCIES @ peak / peak.sum()
    low, high = np.interp((frequency / BAND, frequency * BAND), FREQUENCIES, spectrum.cumsum())
    return RidgeBand(period=float(1 / frequency), share=float(high - low))


@cache
def _waves() -> Floats:
    """Windowed cosines, then sines, made blind to a profile's mean."""
    window = np.hanning(len(STEPS) + 2)[1:-1, None]
    phases = 2 * np.pi * STEPS[:, None] * FREQUENCIES
    # Energy per octave, so that the blotches of a wet finger do not outweigh its ridges.
    waves = window * np.hstack([np.cos(phases), np.sin(phases)]) * np.sqrt(np.tile(FREQUENCIES, 2))
    return np.asarray(waves - window * waves.sum(axis=0) / window.sum(), np.float32)


def dominant_period(image: Grey, shortest: float, longest: float) -> float | None:
    """In pixels, by short-time Fourier analysis. None if no window has a wave in that range.

    Blots, creases and edges may hold far more energy than the ridges do, but only ridges gather a
    window's energy in one peak. So each window votes for its peak, as far as that stands alone.
    """
    steps = np.rint(np.log([shortest / JUDGED, longest / JUDGED]) / np.log(STEP)).clip(0)
    factors = STEP ** np.arange(steps[0], steps[1] + 1)
    votes = [_votes(image, each) for each in factors if min(image.shape) >= WINDOW * each]
    periods, weights = np.hstack([np.zeros((2, 0)), *votes])
    kept = (shortest <= periods) & (periods <= longest) & (weights > 0)
    if not kept.any():
        return None
    logs = np.log(periods[kept])
    candidates = np.linspace(np.log(shortest), np.log(longest), 100)[:, None]
    backing = weights[kept] * np.exp(-0.5 * np.square((logs - candidates) / SPREAD))
    return float(np.exp(np.average(logs, weights=backing[backing.sum(axis=1).argmax()])))


def _votes(image: Grey, factor: float) -> Array:
    """Two rows: each window's period in the image's own pixels, and its weight."""
    copy = cv2.resize(image, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA).astype(np.float32)
    detail = copy - cv2.GaussianBlur(copy, (0, 0), 2)
    contrast = cv2.GaussianBlur(np.abs(detail), (0, 0), 2)
    stride = max(WINDOW // 2, round((copy.size / MOST_WINDOWS) ** 0.5))
    windows, contrasts = (
        sliding_window_view(each, (WINDOW, WINDOW))[::stride, ::stride].reshape(-1, WINDOW, WINDOW)
        for each in (detail / (contrast + 0.5), contrast)
    )
    fourier, frequency = _transform()
    spectra = fourier.T @ (windows.reshape(-1, WINDOW) @ fourier).reshape(windows.shape)
    power = np.square(spectra.real) + np.square(spectra.imag)
    peaks, moments = _nearby(power), _nearby(power * frequency)
    best = np.arange(len(peaks)), peaks.argmax(axis=1)
    period = (peaks[best] + 1e-9) / (moments[best] + 1e-9)
    share = 2 * peaks[best] / (power.sum(axis=(1, 2)) + 1e-9)
    # Neighbouring copies share a period between them. The finest one keeps all shorter ones.
    off = np.log(period / JUDGED) / np.log(STEP)
    own = (1 - np.abs(off if factor > 1 else off.clip(0))).clip(0)
    level = np.square(contrasts[:, ::4, ::4].mean(axis=(1, 2)))
    seen = level / (level + FAINT**2 * np.quantile(level, 0.9) + 1e-9)
    return np.array([factor * period, share**POWER * own * seen * (stride * factor) ** 2])


def _nearby(spectra: Array) -> Array:
    """The sum over each bin and its eight neighbours, in a row for each spectrum."""
    rows = spectra[:, :-2] + spectra[:, 1:-1] + spectra[:, 2:]
    sums = rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]
    return np.asarray(sums.reshape(len(spectra), -1))


@cache
def _transform() -> tuple[Array, Array]:
    """The tapered Fourier transform of one axis, and each bin's frequency.

    On windows this small, matrix products are quicker than an FFT.
    """
    taper = np.sqrt(np.hanning(WINDOW + 2)[1:-1], dtype=np.float32)
    along = np.fft.fftshift(np.fft.fftfreq(WINDOW)).astype(np.float32)
    waves = taper[:, None] * np.exp(-2j * np.pi * np.outer(np.arange(WINDOW), along))
    return waves.astype(np.complex64), np.hypot(along, along[:, None])

"""Describes each minutia by the ridges around it, as seen along its own direction.

The flow is sampled on rings (Tico and Kuosmanen, 2003), and the phase on smaller ones. Samples are
signed bytes, so the likeness of all pairs of minutiae is a few exact matrix products.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fplive.arrays import Array
from fplive.matching.cells import OFF_THE_TIE, Cells
from fplive.matching.exact import BYTE, PHASORS, STEPS
from fplive.matching.minutiae import Minutiae

FLOW_RINGS = ((6, 8), (12, 12), (19, 16), (27, 20))  # the radius in pixels, and the samples
PHASE_RINGS = ((3, 6), (6, 12), (9, 16))
USUAL_FLOW, USUAL_PHASE = 0.85, 0.7  # agreements that say nothing either way
FLOW_WEIGHT, PHASE_WEIGHT = 10.0, 1.2
FAINT_PHASE = 0.3  # keeps a few faint samples from being raised to full strength
UNSEEN_SAMPLES = 8  # draws the flow's agreement to the usual one where few samples are shared


@dataclass(frozen=True)
class LocalDescriptors:
    """All int8, with a row a minutia. A complex sample is two columns."""

    seen: Array  # the weight of each sample of the flow
    flow: Array
    phase: Array


def describe(minutiae: Minutiae, cells: Cells) -> LocalDescriptors:
    points, directions = minutiae.points[:, None], minutiae.directions[:, None]

    far = cells.read(points + directions * ring_points(FLOW_RINGS))
    seen = np.sqrt(far.weight)
    flow = seen * np.square(far.normal * directions.conj())

    near = cells.read(points + directions * ring_points(PHASE_RINGS))
    # The phase must grow to the same side of the minutia in every sample.
    side = (near.normal * directions.conj()).imag
    phase = PHASORS.take(np.where(side > 0, near.phase, -near.phase) & (STEPS - 1))
    phase *= near.weight * np.minimum(2 * np.abs(side), 1)
    phase *= 1 / (np.linalg.norm(phase, axis=1, keepdims=True) + FAINT_PHASE)
    return LocalDescriptors(_bytes(seen), _bytes(flow), _bytes(phase))


def likeness(first: LocalDescriptors, second: LocalDescriptors) -> Array:
    """(first's minutiae, second's minutiae): about 1 for a pair that is somewhat alike."""
    # In float32, but each step is exact or rounds alike on every platform.
    shared, flow = _products(first.seen, second.seen), _products(first.flow, second.flow)
    shared += UNSEEN_SAMPLES * BYTE**2
    flow += USUAL_FLOW * UNSEEN_SAMPLES * BYTE**2
    flow /= shared
    # Its size alone counts, since a minutia's place on its ridge shifts the phase of all samples.
    ours, theirs = (each.phase.astype(np.float32).view(np.complex64) for each in (first, second))
    squares = np.square((ours @ theirs.conj().T).view(np.float32))
    odds = np.sqrt(squares[:, ::2] + squares[:, 1::2])
    odds *= PHASE_WEIGHT / BYTE**2
    odds += FLOW_WEIGHT * flow
    odds -= FLOW_WEIGHT * USUAL_FLOW + PHASE_WEIGHT * USUAL_PHASE
    return np.asarray(np.exp(odds, dtype=float))


@cache
def ring_points(samples: tuple[tuple[int, int], ...]) -> Array:
    return np.concatenate(
        [
            radius * np.exp(2j * np.pi * (np.arange(count) + index / 2) / count)
            for index, (radius, count) in enumerate(samples)
        ]
    )


def _bytes(samples: Array) -> Array:
    return np.asarray(np.rint(BYTE * samples.view(float) + OFF_THE_TIE), np.int8)


def _products(first: Array, second: Array) -> Array:
    return np.asarray(first.astype(np.float32) @ second.astype(np.float32).T)

"""Picks the few templates of a gallery that deserve a full comparison with a probe."""

from collections.abc import Sequence

import numpy as np

from fplive.arrays import Array
from fplive.matching.pattern import Pattern

SIGNATURE_VERSION = 0


def signature(pattern: Pattern) -> bytes:
    """A summary of fixed size. It is biometric data, and no storage format."""
    return len(pattern.spirals).to_bytes(1)


class Index:
    def __init__(self, signatures: Sequence[bytes]) -> None:
        self._counts = np.frombuffer(b"".join(signatures), np.uint8).astype(int)

    def shortlist(self, probe: Pattern) -> Array:
        """Indices into the signatures, the likeliest first."""
        return np.argsort(np.abs(self._counts - len(probe.spirals)), kind="stable")

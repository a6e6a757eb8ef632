"""What one linear head reads: a descriptor, or several fused at the feature level."""

from dataclasses import dataclass

import numpy as np

from fplive.arrays import Array, Floats
from fplive.descriptors.banks import Banks
from fplive.descriptors.base import Descriptor
from fplive.descriptors.registry import Spec, parse_descriptor, parts_of
from fplive.errors import SetupError
from fplive.ridges.region import Region

JOIN_FEATURES = "+"
JOIN_SCORES = "++"


@dataclass(frozen=True)
class Channel:
    descriptors: tuple[Descriptor, ...]

    @classmethod
    def parse(cls, spec: Spec, banks: Banks) -> "Channel":
        require_one_channel(spec)
        parts = parts_of(spec, JOIN_FEATURES)
        channel = cls(tuple(parse_descriptor(part, banks) for part in parts))
        channel.filters()  # a missing bank must stop the call before any image is read
        return channel

    @property
    def votes(self) -> bool:
        return len(self.descriptors) == 1 and self.descriptors[0].votes

    @property
    def length(self) -> int:
        return sum(descriptor.length for descriptor in self.descriptors)

    def filters(self) -> dict[str, Array]:
        return {name: bank for each in self.descriptors for name, bank in each.filters.items()}

    def describe(self, region: Region) -> Floats:
        """Each descriptor's rows side by side. Among others, one that votes gives its mean row."""
        described = [each.describe(region) for each in self.descriptors]
        if len(described) == 1:
            return described[0]
        return np.hstack([rows.mean(axis=0) for rows in described])[None]

    def describe_wedges(self, region: Region, width: int) -> Floats:
        return np.hstack([each.describe_wedges(region, width) for each in self.descriptors])

    def prepared(self, rows: Floats) -> Floats:
        """What the head weighs. Square roots even out the variance of rare and common codes."""
        rows, start = rows.astype(np.float32), 0
        for each in self.descriptors:
            if each.is_histogram and not self.votes:
                own = rows[:, start : start + each.length]
                np.sqrt(own, out=own)
            start += each.length
        return rows

    def __str__(self) -> str:
        return JOIN_FEATURES.join(each.spec() for each in self.descriptors)


def require_one_channel(spec: Spec) -> None:
    """For work on features, which a fusion of scores does not have."""
    if len(parts_of(spec, JOIN_SCORES)) > 1:
        raise SetupError(f"{JOIN_SCORES} fuses scores, not features; join with {JOIN_FEATURES}")

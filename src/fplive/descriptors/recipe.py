"""A SPEC in full: which descriptors are joined into a row, and which rows get a head each."""

from dataclasses import dataclass

import numpy as np

from fplive.arrays import Array, Floats, Grey
from fplive.descriptors.banks import Banks
from fplive.descriptors.base import Descriptor
from fplive.descriptors.registry import parse_descriptor
from fplive.descriptors.steered import Steered
from fplive.errors import SetupError
from fplive.ridges.mask import find_finger
from fplive.ridges.region import Region

DEFAULT_SPEC = Steered.name
JOIN_FEATURES = "+"
JOIN_SCORES = "++"


@dataclass(frozen=True)
class Channel:
    """What one linear head reads: a descriptor, or several fused at the feature level."""

    descriptors: tuple[Descriptor, ...]

    @property
    def votes(self) -> bool:
        return len(self.descriptors) == 1 and self.descriptors[0].votes

    @property
    def length(self) -> int:
        return sum(descriptor.length for descriptor in self.descriptors)

    @property
    def copies(self) -> frozenset[str]:
        return frozenset().union(*(descriptor.copies for descriptor in self.descriptors))

    def describe(self, region: Region) -> Floats:
        return self.join([each.describe(region) for each in self.descriptors])

    def join(self, described: list[Floats]) -> Floats:
        """Each descriptor's rows side by side. Among others, one that votes gives its mean row."""
        return (
            described[0]
            if self.votes
            else np.hstack([rows.mean(axis=0) for rows in described])[None]
        )

    def prepared(self, rows: Floats) -> Floats:
        """What the head weighs. Square roots even out the variance of rare and common codes."""
        rows = rows.astype(np.float32)
        return rows if self.votes else np.sqrt(rows)


@dataclass(frozen=True)
class Recipe:
    channels: tuple[Channel, ...]
    whole_frame: bool
    banks: Banks

    @classmethod
    def parse(cls, spec: str, whole_frame: bool = False, banks: Banks | None = None) -> "Recipe":
        banks = banks or Banks()
        channels = (
            Channel(tuple(parse_descriptor(part, banks) for part in joined.split(JOIN_FEATURES)))
            for joined in spec.split(JOIN_SCORES)
        )
        recipe = cls(tuple(channels), whole_frame, banks)
        recipe.filters()  # a missing bank must stop the call before any image is read
        return recipe

    @property
    def texture(self) -> Steered:
        """What the guard reads, whatever the heads do."""
        return Steered(self.banks)

    def spec(self, *, explicit: bool = False) -> str:
        return JOIN_SCORES.join(
            JOIN_FEATURES.join(each.spec(explicit=explicit) for each in channel.descriptors)
            for channel in self.channels
        )

    def __str__(self) -> str:
        return self.spec() + " --whole-frame" * self.whole_frame

    def only_channel(self) -> Channel:
        """For work on features, which a fusion of scores does not have."""
        if len(self.channels) > 1:
            raise SetupError(f"{JOIN_SCORES} fuses scores, not features; join with {JOIN_FEATURES}")
        return self.channels[0]

    def filters(self) -> dict[str, Array]:
        users = [self.texture, *(each for channel in self.channels for each in channel.descriptors)]
        return {name: bank for user in users for name, bank in user.filters.items()}

    def region(self, image: Grey, finger: Region | None = None) -> Region:
        """The part of the image that the heads read."""
        return Region.whole(image) if self.whole_frame else finger or find_finger(image)

    def rows(self, region: Region) -> list[Floats]:
        """The prepared rows for each head."""
        return [channel.prepared(channel.describe(region)) for channel in self.channels]

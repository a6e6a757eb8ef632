"""Descriptors that pool a network's responses over the finger."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Mask
from fplive.descriptors.banks import Banks
from fplive.descriptors.base import WHOLE, Descriptor, wedges
from fplive.descriptors.networks.picture import Picture
from fplive.descriptors.networks.weights import credit_in
from fplive.ridges.region import Region
from fplive.ridges.tone import log_toned

REHEARSAL_SIDE = 32  # pixels


@dataclass(frozen=True)
class PooledNetwork(Descriptor):
    """The network runs once for the whole finger and all its parts."""

    is_histogram = False
    notice: ClassVar[str]  # the bank that holds the weights' origin and licence

    log: bool = True  # read the greys' logarithm, so that the tone curve does not matter

    def __getstate__(self) -> dict[str, object]:
        """Without the opened graph, which would send the weights a second time."""
        return {name: value for name, value in vars(self).items() if name != "graph"}

    @property
    def credit(self) -> str:
        return credit_in(self.filters[self.notice])

    @abstractmethod
    def respond(self, picture: Picture) -> tuple[Floats, Mask]:
        """The responses, (places, channels), and those places on a grid over the picture."""

    def seen(self, region: Region) -> Region:
        """The pixels that the network reads: those at the reference ridge period."""
        if region.scale == 1:
            return region
        # The reference keeps the whole finger's mask, even when the region is a part of it.
        whole = region.at_reference
        mask = region.mask.astype(np.float32)
        cover = cv2.resize(mask, whole.mask.shape[::-1], interpolation=cv2.INTER_AREA)
        return Region(whole.image, whole.mask & (cover >= 0.5))

    def toned(self, region: Region) -> Region:
        seen = self.seen(region)
        return log_toned(seen) if self.log else seen

    @property
    def standardises(self) -> bool:
        return True

    def rehearse(self) -> None:
        """Raises if the runtime is missing, or if the graph is not one that it can pool."""
        stripes = np.indices((REHEARSAL_SIDE,) * 2, np.uint8).sum(axis=0, dtype=np.uint8) % 9 * 25
        row = self.describe(Region.whole(stripes))
        if row.shape != (1, self.length) or not np.isfinite(row).all():
            raise ValueError(f"{self.name}'s network does not give {self.length} finite values")

    def joined(self, means: Floats, deviations: Floats) -> Floats:
        return np.hstack([means, deviations])

    def describe(self, region: Region) -> Floats:
        return self.pooled(region, WHOLE)

    def describe_wedges(self, region: Region, width: int) -> Floats:
        return self.pooled(region, wedges(width))

    def pooled(self, region: Region, parts: Array) -> Floats:
        """A row for each of `parts`, (parts, SECTORS), which is 1 for the sectors that it holds."""
        responses, sectors = region.derived(_responses, self, self.banks)
        shares = parts[:, sectors].astype(float)
        shares[~shares.any(axis=1)] = 1  # a part too small to hold a place stands for the whole
        shares /= shares.sum(axis=1, keepdims=True)
        means, squares = shares @ responses, shares @ np.square(responses)
        return self.joined(means, np.sqrt((squares - means**2).clip(0)))


def _responses(region: Region, network: PooledNetwork, _: Banks) -> tuple[Floats, Array]:
    """Descriptors with other weights are equal, so their banks are part of the key."""
    picture = Picture.of(network.toned(region), network.standardises)
    responses, places = network.respond(picture)
    return responses.astype(float), picture.sectors(places)

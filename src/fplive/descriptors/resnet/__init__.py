"""The first stages of an ImageNet ResNet-18, as a fixed filter bank pooled over the finger."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from fplive.arrays import Array, Floats, Mask
from fplive.descriptors.networks.picture import Picture
from fplive.descriptors.networks.pooling import PooledNetwork
from fplive.descriptors.networks.runtime import Graph
from fplive.descriptors.resnet.weights import NOTICE, RESNET18, WEIGHTS, folded, unpacked
from fplive.ridges.region import Region

WEIGHTLESS = Path(__file__).with_name("weightless.onnx")  # from packaging/graphs.py
CHANNELS = 128
STRIDE = 8  # pixels between the places of the last map


@dataclass(frozen=True)
class Resnet(PooledNetwork):
    """Each channel's standard deviation over the finger."""

    name = "resnet"
    notice = NOTICE

    @property
    def length(self) -> int:
        return CHANNELS

    @property
    def filters(self) -> dict[str, Array]:
        place = self.banks.weights_file
        return self.banks.together((WEIGHTS, NOTICE), lambda: RESNET18.read(place, folded))

    @cached_property
    def graph(self) -> Graph:
        return Graph(WEIGHTLESS.read_bytes(), unpacked(self.filters[WEIGHTS]))

    def seen(self, region: Region) -> Region:
        """The sensor's own pixels, at any resolution."""
        return region

    def respond(self, picture: Picture) -> tuple[Floats, Mask]:
        spare = [(0, -side % STRIDE) for side in picture.mask.shape]
        pixels, mask = np.pad(picture.pixels, spare), np.pad(picture.mask, spare)
        places = mask.reshape(len(mask) // STRIDE, STRIDE, -1, STRIDE).any(axis=(1, 3))
        inputs = {"picture": pixels[None, None], "mask": mask[None, None].astype(np.float32)}
        return self.graph.run(inputs)[places], np.asarray(places)

    def joined(self, means: Floats, deviations: Floats) -> Floats:
        return deviations

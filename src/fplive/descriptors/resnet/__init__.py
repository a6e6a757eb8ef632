"""The first stages of an ImageNet ResNet-18, as a fixed filter bank pooled over the finger."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fplive.arrays import Array, Floats
from fplive.descriptors.base import WHOLE, Descriptor, sectors_of, wedges
from fplive.descriptors.networks.picture import Pose
from fplive.descriptors.resnet.network import CHANNELS, STRIDE, Network
from fplive.descriptors.resnet.weights import NOTICE, WEIGHTS, read_weights
from fplive.errors import CannotJudgeError, Cause
from fplive.ridges.region import Region
from fplive.ridges.tone import log_toned

MIN_DEVIATION = 1.0  # grey levels; keeps a flat image from being stretched into noise


@dataclass(frozen=True)
class Resnet(Descriptor):
    """Each channel's standard deviation over the finger."""

    name = "resnet"
    is_histogram = False

    log: bool = True  # read the greys' logarithm, so that the tone curve does not matter

    @property
    def length(self) -> int:
        return CHANNELS

    @property
    def filters(self) -> dict[str, Array]:
        return self.banks.together((WEIGHTS, NOTICE), lambda: read_weights(self.banks.weights_file))

    @property
    def credit(self) -> str:
        return self.filters[NOTICE].tobytes().decode().splitlines()[0]

    @cached_property
    def network(self) -> Network:
        return Network(self.filters[WEIGHTS])

    def describe(self, region: Region) -> Floats:
        return self._rows(region, 4)[:1]

    def describe_wedges(self, region: Region, width: int) -> Floats:
        return self._rows(region, width)[1:]

    def _rows(self, region: Region, width: int) -> Floats:
        toned = log_toned(region) if self.log else region
        return toned.derived(_whole_and_halves, self.network, width)


def _whole_and_halves(region: Region, network: Network, wedge: int) -> Floats:
    left, top, width, height = cv2.boundingRect(region.mask.view(np.uint8))
    if not width:
        raise CannotJudgeError(Cause.NO_FINGER, "the region holds no pixel to describe")
    box = np.s_[top : top + height, left : left + width]
    mask, pose = region.mask[box], Pose.of(region.mask[box])
    pixels = region.image[box].astype(np.float32)
    mean, deviation = (each.item() for each in cv2.meanStdDev(pixels, mask=mask.view(np.uint8)))
    # Zero is also the network's padding, so the glass looks like the outside of a picture.
    standard = (pixels - mean) / max(deviation, MIN_DEVIATION) * mask
    responses, places = network.respond(pose.apply(standard), pose.apply(mask))

    # The halves must be the other descriptors' halves, so they are cut in the image's own pose.
    rows, columns = (
        pose.apply(each)[::STRIDE, ::STRIDE][places]
        for each in np.broadcast_arrays(*np.indices(mask.shape, sparse=True))
    )
    shares = np.vstack([WHOLE, wedges(wedge)])[:, sectors_of(rows, columns)].astype(float)
    shares /= shares.sum(axis=1, keepdims=True).clip(1)
    means, squares = shares @ responses, shares @ np.square(responses, dtype=float)
    return np.asarray(np.sqrt((squares - means**2).clip(0)))

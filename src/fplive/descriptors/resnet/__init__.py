"""The first stages of an ImageNet ResNet-18, as a fixed filter bank pooled over the finger."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from fplive.arrays import Array, Floats, Mask
from fplive.descriptors.base import ROBUST
from fplive.descriptors.networks.pooling import Picture, PooledNetwork
from fplive.descriptors.networks.runtime import Graph
from fplive.descriptors.networks.weights import Published
from fplive.ridges.region import Region

WEIGHTLESS = Path(__file__).with_name("weightless.onnx")  # from packaging/graphs.py
CHANNELS = 128
STRIDE = 8  # pixels between the places of the last map

WEIGHTS, NOTICE = "resnet18", "resnet18-notice"  # their names in a bundle
NORM_EPSILON = 1e-5  # PyTorch's
COLOURS = 3
# Each convolution by timm's name, as (outputs, inputs, side).
LAYERS = {
    "conv1": (64, 1, 7),
    "layer1.0.conv1": (64, 64, 3),
    "layer1.0.conv2": (64, 64, 3),
    "layer1.1.conv1": (64, 64, 3),
    "layer1.1.conv2": (64, 64, 3),
    "layer2.0.conv1": (128, 64, 3),
    "layer2.0.conv2": (128, 128, 3),
    "layer2.0.downsample.0": (128, 64, 1),
    "layer2.1.conv1": (128, 128, 3),
    "layer2.1.conv2": (128, 128, 3),
}
RESNET18 = Published(
    title="ResNet-18",
    repository="timm/resnet18.a1_in1k",
    revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
    sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    notice="""\
ResNet-18 weights from timm/resnet18.a1_in1k, trained on ImageNet-1k, under the Apache License 2.0
They come from PyTorch Image Models: https://github.com/huggingface/pytorch-image-models
fplive changed them: it kept the first two stages, summed the three colours, and folded the batch
normalisation into the convolutions.
""",
    unused=("layer3", "layer4", "fc"),
)


@dataclass(frozen=True)
class Resnet(PooledNetwork):
    """Each channel's standard deviation over the finger."""

    name = "resnet"
    length = CHANNELS
    notice = NOTICE
    preset = f"{ROBUST}:weight=10"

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


def folded(tensors: Mapping[str, Array]) -> Array:
    """Each convolution with its batch normalisation folded in, for a grey image."""
    parts = []
    for name, (outputs, inputs, side) in LAYERS.items():
        kernel = tensors[f"{name}.weight"].astype(float)
        if kernel.shape != (outputs, COLOURS if inputs == 1 else inputs, side, side):
            raise ValueError(f"{name} has the shape {kernel.shape}")
        if inputs == 1:
            kernel = kernel.sum(axis=1, keepdims=True)
        norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        gain, shift, mean, variance = (
            tensors[f"{norm}.{part}"].astype(float).reshape(outputs)
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        if (variance < 0).any():
            raise ValueError(f"{norm} has a negative variance")
        gain /= np.sqrt(variance + NORM_EPSILON)
        parts += [(kernel.transpose(2, 3, 1, 0) * gain).ravel(), shift - gain * mean]
    return np.asarray_chkfinite(np.concatenate(parts), np.float32)


def unpacked(weights: Array) -> dict[str, Array]:
    """What `folded` gives, as the graph's constants."""
    tensors: dict[str, Array] = {}
    for name, (outputs, inputs, side) in LAYERS.items():
        size = side * side * inputs * outputs
        kernel, bias, weights = np.split(weights, [size, size + outputs])
        kernel = kernel.reshape(side, side, inputs, outputs).transpose(3, 2, 0, 1)
        tensors |= {f"{name}.weight": kernel.copy(), f"{name}.bias": bias.copy()}
    return tensors

"""The first six blocks of DINOv2-small, as a fixed filter bank pooled over the finger."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from fplive.arrays import Array, Floats, Mask
from fplive.descriptors.networks.pooling import Picture, PooledNetwork
from fplive.descriptors.networks.runtime import Graph
from fplive.descriptors.networks.weights import Published, filled, quantised

CHANNELS = 384
PATCH = 14  # pixels
GRID = 37  # the network has a position for each patch of a square with this side
COVERED = 0.75  # the share of a patch that must lie on the finger
# Attention takes the square of the tokens' number, so a huge area is read in its fullest tiles.
TILE = 32  # patches a side, or 23 mm
MOST_TILES = 4

GRAPH, NOTICE = "dinov2", "dinov2-notice"  # their names in a bundle
WEIGHTLESS = Path(__file__).with_name("weightless.onnx")  # from packaging/graphs.py
PROJECTION = "embeddings.patch_embeddings.projection.weight"
DINOV2 = Published(
    title="DINOv2-small",
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    notice="""\
DINOv2-small weights from facebook/dinov2-small, by Meta AI, under the Apache License 2.0
They come from https://github.com/facebookresearch/dinov2
fplive changed them: it kept the first six blocks, summed the three colours, and rounded the
matrices to 8 bits. The graph is exported from Hugging Face Transformers, under the same licence.
""",
    unused=tuple(f"encoder.layer.{block}." for block in range(6, 12)),
)


@dataclass(frozen=True)
class Dino(PooledNetwork):
    """Each channel's mean and standard deviation over the finger's tokens."""

    name = "dino"
    length = 2 * CHANNELS
    notice = NOTICE

    @property
    def filters(self) -> dict[str, Array]:
        place = self.banks.weights_file
        return self.banks.together((GRAPH, NOTICE), lambda: DINOV2.read(place, graph_of))

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.filters[GRAPH].tobytes())

    def respond(self, picture: Picture) -> tuple[Floats, Mask]:
        patches, cover = _in_patches(picture.pixels), _in_patches(picture.mask).sum(axis=2)
        on_finger = cover >= min(COVERED * PATCH**2, cover.max())
        tiles = [tile for tile in product(*map(_spans, cover.shape)) if on_finger[tile].any()]
        tiles.sort(key=lambda tile: -on_finger[tile].sum())
        places, tokens = np.zeros_like(on_finger), np.empty((*cover.shape, CHANNELS), np.float32)
        for tile in tiles[:MOST_TILES]:
            chosen = places[tile] = on_finger[tile]
            centred = np.argwhere(chosen) + (GRID - np.array(chosen.shape)) // 2
            inputs = {"patches": patches[tile][chosen], "places": centred @ (GRID, 1)}
            tokens[tile][chosen] = self.graph.run(inputs)
        return tokens[places], places


def _in_patches(plane: Array) -> Array:
    """(rows, columns, pixels), with as much zero added on each side."""
    spare = -np.array(plane.shape) % PATCH
    padded = np.pad(plane, [(each // 2, each - each // 2) for each in spare])
    rows = len(padded) // PATCH
    return padded.reshape(rows, PATCH, -1, PATCH).swapaxes(1, 2).reshape(rows, -1, PATCH**2)


def _spans(patches: int) -> list[slice]:
    edges = np.linspace(0, patches, 1 - (-patches // TILE)).astype(int)
    return [slice(*each) for each in pairwise(edges)]


def graph_of(tensors: Mapping[str, Array]) -> Array:
    """The bytes of the ONNX graph, for a grey picture."""
    grey = {**tensors, PROJECTION: tensors[PROJECTION].sum(axis=1, keepdims=True)}
    return np.frombuffer(quantised(filled(WEIGHTLESS, grey, inputs=2)), np.uint8)

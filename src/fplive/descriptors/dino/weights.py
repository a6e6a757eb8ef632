"""DINOv2's published weights, and the graph that is made of them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fplive.arrays import Array
from fplive.descriptors.networks.building import filled, quantised
from fplive.descriptors.networks.weights import Published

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


def graph_of(tensors: Mapping[str, Array]) -> Array:
    """The bytes of the ONNX graph, for a grey picture."""
    grey = {**tensors, PROJECTION: tensors[PROJECTION].sum(axis=1, keepdims=True)}
    return np.frombuffer(quantised(filled(WEIGHTLESS, grey, inputs=2)), np.uint8)

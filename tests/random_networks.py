"""Networks with random weights, for tests that must not need the hub."""

from functools import cache

import numpy as np
import onnx
from golden_resnet import random_weights

from fplive.descriptors.banks import Banks
from fplive.descriptors.dino import weights as dino
from fplive.descriptors.resnet import weights as resnet

NOTICE = np.uint8(list(b"Random"))


@cache
def dino_tensors():
    """Under the published names."""
    rng, tensors = np.random.default_rng(0), {}
    for wanted in onnx.load(dino.WEIGHTLESS).graph.input[2:]:
        shape = [axis.dim_value for axis in wanted.type.tensor_type.shape.dim]
        tensors[wanted.name] = (len(shape) == 1) / 2 + rng.standard_normal(shape, np.float32) / 30
    return tensors


@cache
def random_banks():
    banks = Banks()
    banks.together((dino.GRAPH, dino.NOTICE), lambda: (dino.graph_of(dino_tensors()), NOTICE))
    banks.together(
        (resnet.WEIGHTS, resnet.NOTICE), lambda: (resnet.folded(random_weights()), NOTICE)
    )
    return banks

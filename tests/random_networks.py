"""Networks with random weights, for tests that must not need the hub."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from golden_resnet import random_weights
from onnx import helper, numpy_helper

from fplive.descriptors import dino, own, resnet
from fplive.descriptors.banks import Banks
from fplive.descriptors.own.inspection import read_network

NOTICE = np.uint8(list(b"Random"))


@cache
def dino_tensors():
    """Under the published names."""
    rng, tensors = np.random.default_rng(0), {}
    for wanted in onnx.load(dino.WEIGHTLESS).graph.input[2:]:
        shape = [axis.dim_value for axis in wanted.type.tensor_type.shape.dim]
        tensors[wanted.name] = (len(shape) == 1) / 2 + rng.standard_normal(shape, np.float32) / 30
    return tensors


def own_network(shape=("n", 1, "h", "w"), tail=(), dtype=np.float32, last=False, **constants):
    """Six rectified filters at a stride of 8, then `tail`: (operator, more inputs, attributes)."""
    colours = 3 if shape[-1 if last else 1] == 3 else 1
    kernels = np.random.default_rng(0).standard_normal((6, 1, 8, 8), np.float32)
    constants = {"kernels": kernels.repeat(colours, axis=1) / colours, **constants}
    steps = [
        ("Cast", [], {"to": onnx.TensorProto.FLOAT}),
        *([("Transpose", [], {"perm": [0, 3, 1, 2]})] if last else []),
        ("Conv", ["kernels"], {"strides": [8, 8]}),
        ("Relu", [], {}),
        *tail,
    ]
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        [
            helper.make_node(operator, [f"x{n}", *more], [f"x{n + 1}"], **attributes)
            for n, (operator, more, attributes) in enumerate(steps)
        ],
        "mine",
        [helper.make_tensor_value_info("x0", kind, shape)],
        [helper.make_empty_tensor_value_info(f"x{len(steps)}")],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])


@cache
def random_banks():
    banks = Banks()
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(own_network(), path := Path(folder, "mine.onnx"))
        banks.together((own.GRAPH, own.LAYOUT, own.NOTICE), lambda: read_network(path))
    banks.together((dino.GRAPH, dino.NOTICE), lambda: (dino.graph_of(dino_tensors()), NOTICE))
    banks.together(
        (resnet.WEIGHTS, resnet.NOTICE), lambda: (resnet.folded(random_weights()), NOTICE)
    )
    return banks

"""Makes the graph that a bundle carries. Only training needs this."""

import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fplive.arrays import Array
from fplive.descriptors.networks.runtime import SLOWER, onnx_runtime, session_options
from fplive.descriptors.networks.weights import from_extra


def filled(weightless: Path, tensors: Mapping[str, Array], inputs: int) -> bytes:
    """The graph with a tensor in place of each input but the first few, by name."""
    onnx = from_extra("onnx")
    model = onnx.load(weightless)
    for wanted in model.graph.input[inputs:]:
        tensor = np.asarray_chkfinite(tensors[wanted.name], np.float32)
        if list(tensor.shape) != [axis.dim_value for axis in wanted.type.tensor_type.shape.dim]:
            raise ValueError(f"{wanted.name} has the shape {tensor.shape}")
        model.graph.initializer.append(onnx.numpy_helper.from_array(tensor, wanted.name))
    del model.graph.input[inputs:]
    return bytes(model.SerializeToString())


def quantised(graph: bytes) -> bytes:
    """With its matrices rounded, to a quarter of their size. `Graph` multiplies in float32."""
    runtime, tools = onnx_runtime(), from_extra("onnxruntime.quantization")
    with tempfile.TemporaryDirectory() as scratch:
        folded, result = Path(scratch, "folded.onnx"), Path(scratch, "quantised.onnx")
        # Only constants are quantised, and a transposed weight is none until it is folded.
        options = session_options()
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded)
        runtime.InferenceSession(
            graph,
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["MatMulAddFusion", *SLOWER],
        )
        # The tool advises, on the root logger, the folding that has just been done.
        before = logging.root.manager.disable
        logging.disable(logging.WARNING)
        try:
            tools.quantize_dynamic(folded, result, ["MatMul"], per_channel=True, reduce_range=True)
        finally:
            logging.disable(before)
        return result.read_bytes()

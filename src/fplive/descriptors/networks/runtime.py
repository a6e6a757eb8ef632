"""Runs ONNX graphs on ONNX Runtime, which is imported only when the first one is opened."""

import os
from collections.abc import Mapping
from importlib import import_module
from threading import Lock
from typing import Any

import numpy as np

from fplive.arrays import Array, Floats
from fplive.descriptors.networks.precision import with_float_products
from fplive.errors import SetupError

QUIET = 4  # the runtime's log level for fatal errors only; it raises the others
# In ONNX Runtime 1.28 the fused operator takes several times as long as its parts.
SLOWER = ["LayerNormFusionL1", "LayerNormFusionL2"]
OPENING = Lock()
INSTALL = "pip install '.[networks]' in fplive's folder"


class Graph:
    """Threads may share it."""

    def __init__(self, content: bytes, weights: Mapping[str, Array] | None = None) -> None:
        """`weights` are the constants that the graph names but does not hold."""
        self._content, self._weights = content, dict(weights or {})
        self._session: Any = None

    def open(self) -> Any:
        """The runtime's session. Raises the runtime's own error if it refuses the graph."""
        with OPENING:
            if self._session is None:
                runtime, options = onnx_runtime(), session_options()
                values = [runtime.OrtValue.ortvalue_from_numpy(w) for w in self._weights.values()]
                options.add_external_initializers(list(self._weights), values)
                self._session = runtime.InferenceSession(
                    with_float_products(self._content),
                    options,
                    providers=["CPUExecutionProvider"],
                    read_config_from_model=False,
                    enable_fallback=False,
                    disabled_optimizers=SLOWER,
                )
        return self._session

    def run(self, inputs: Mapping[str, Array]) -> Floats:
        """Its first output."""
        return np.asarray(self.open().run(None, inputs)[0])


def session_options() -> Any:
    """No library of operators is registered, so a graph has only the runtime's own."""
    options = onnx_runtime().SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # images run side by side
    options.log_severity_level = QUIET
    options.enable_mem_pattern = False  # it would keep a plan for each size of finger
    options.add_session_config_entry("session.load_model_format", "ONNX")
    # Otherwise it would fuse 8-bit weights and a float product into an 8-bit product.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    # A graph may name files of weights in this folder only, and it is no folder.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.path.join(__file__, "none")
    )
    return options


def onnx_runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        # By name, so that the executable packs it only for a bundle that has a network.
        runtime = import_module("onnxruntime")
    except ImportError as error:
        raise SetupError(
            f"a network needs ONNX Runtime ({error}); {INSTALL}, "
            "or build the executable again with this bundle"
        ) from None
    runtime.disable_telemetry_events()
    runtime.set_default_logger_severity(QUIET)
    return runtime


def from_extra(module: str) -> Any:
    """A module that only training needs, imported by name so that no executable packs it."""
    try:
        return import_module(module)
    except ImportError:
        raise SetupError(f"preparing a network needs {module}: {INSTALL}") from None

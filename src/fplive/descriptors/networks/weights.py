"""From published weights, or a user's, to the graph and the notice that a bundle carries."""

import hashlib
import logging
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

from fplive.arrays import Array
from fplive.descriptors.networks.runtime import (
    INSTALL,
    SLOWER,
    from_extra,
    onnx_runtime,
    session_options,
)
from fplive.errors import SetupError

FILE = "model.safetensors"


@dataclass(frozen=True)
class Published:
    """A network's file on the hub, under the Apache License 2.0."""

    title: str
    repository: str
    revision: str
    sha256: str
    notice: str  # its first line is the credit on a bundle's card
    unused: tuple[str, ...]  # how the names of the tensors that are not read begin

    def read(
        self, place: Path | None, convert: Callable[[Mapping[str, Array]], Array]
    ) -> tuple[Array, Array]:
        """What `convert` makes of the tensors, and the notice in UTF-8. `None` asks the hub."""
        path = self._in_folder(place) if place and place.is_dir() else place or self._fetched()
        if not path.is_file():
            raise SetupError(f"there is no file {path}; {self._name_a_file}")
        with path.open("rb") as file:
            is_published = hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        if place is None and not is_published:
            raise SetupError(
                f"the download of {self.title}'s weights has the wrong checksum; delete "
                f"{path.resolve()} to fetch it again, or {self._name_a_file}"
            )
        safetensors = from_extra("safetensors")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                names = [name for name in file.keys() if not name.startswith(self.unused)]  # noqa: SIM118
                bank = convert({name: file.get_tensor(name) for name in names})
        except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
            raise SetupError(
                f"{path} does not hold a {self.title}'s weights; {self._name_a_file}"
            ) from error
        notice = self._notice(path, is_published)
        return bank, np.frombuffer(notice.encode(errors="replace"), np.uint8)

    @property
    def _name_a_file(self) -> str:
        return f"name the {FILE} of {self.repository} with --filters"

    def _in_folder(self, folder: Path) -> Path:
        """One folder serves several networks if each has its own in it, named as on the hub."""
        own = folder / self.repository.partition("/")[2]
        return (own if own.is_dir() else folder) / FILE

    def _fetched(self) -> Path:
        try:
            hub = import_module("huggingface_hub")
        except ImportError:
            raise SetupError(
                f"{self.title} needs its weights: {INSTALL}, or {self._name_a_file}"
            ) from None
        try:
            return Path(hub.hf_hub_download(self.repository, FILE, revision=self.revision))
        except Exception as error:  # the client passes on the errors of its own libraries
            raise SetupError(
                f"{self.title}'s weights could not be fetched ({type(error).__name__}); "
                f"check the connection, or {self._name_a_file}"
            ) from error

    def _notice(self, path: Path, is_published: bool) -> str:
        if not is_published:
            own = f"{self.title} weights of the user's own"
            return f"{own}, from {path.name}, on that file's terms\n"
        return self.notice + Path(__file__).with_name("Apache-2.0.txt").read_text("utf-8")


def credit_in(notice: Array) -> str:
    return notice.tobytes().decode().splitlines()[0]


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

"""ResNet-18's weights, from the Hugging Face hub or from a user's file, with their notice."""

import hashlib
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

import numpy as np

from fplive.arrays import Array
from fplive.descriptors.resnet.network import LAYERS
from fplive.errors import SetupError

WEIGHTS, NOTICE = "resnet18", "resnet18-notice"  # their names in a bundle
REPOSITORY, FILE = "timm/resnet18.a1_in1k", "model.safetensors"
REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
SHA256 = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
NORM_EPSILON = 1e-5  # PyTorch's
COLOURS = 3
LATER = ("layer3", "layer4", "fc")  # the tensors that are not read
NAME_A_FILE = f"name the {FILE} of {REPOSITORY} with --filters"
PUBLISHED = f"""\
ResNet-18 weights from {REPOSITORY}, trained on ImageNet-1k, under the Apache License 2.0
They come from PyTorch Image Models: https://github.com/huggingface/pytorch-image-models
fplive changed them: it kept the first two stages, summed the three colours, and folded the batch
normalisation into the convolutions.
"""


def read_weights(place: Path | None) -> tuple[Array, Array]:
    """The weights as `Network` takes them, and their notice in UTF-8. `None` asks the hub."""
    path = place or _fetched()
    if path.is_dir():
        path /= FILE
    if not path.is_file():
        raise SetupError(f"there is no file {path}; {NAME_A_FILE}")
    # Imported by name, here and below, so that the executable, which only scores, packs neither.
    safetensors = import_module("safetensors")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = [name for name in file.keys() if not name.startswith(LATER)]  # noqa: SIM118
            weights = folded({name: file.get_tensor(name) for name in names})
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise SetupError(f"{path} does not hold a ResNet-18's weights; {NAME_A_FILE}") from error
    return weights, np.frombuffer(_notice(path).encode(errors="replace"), np.uint8)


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


def _fetched() -> Path:
    try:
        hub = import_module("huggingface_hub")
    except ImportError:
        raise SetupError(
            f"resnet needs its weights: pip install huggingface-hub, or {NAME_A_FILE}"
        ) from None
    try:
        return Path(hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # the client passes on the errors of its own libraries
        raise SetupError(
            f"resnet's weights could not be fetched ({type(error).__name__}); "
            f"check the connection, or {NAME_A_FILE}"
        ) from error


def _notice(path: Path) -> str:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest != SHA256:
        return f"ResNet-18 weights of the user's own, from {path.name}, on that file's terms\n"
    return PUBLISHED + (Path(__file__).parents[1] / "networks/Apache-2.0.txt").read_text("utf-8")

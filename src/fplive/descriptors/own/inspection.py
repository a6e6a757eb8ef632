"""Tries a user's ONNX file, and refuses it with the cause. Only training needs this."""

import hashlib
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fplive.arrays import Array, Floats
from fplive.descriptors.networks.precision import with_float_products
from fplive.descriptors.networks.runtime import Graph, from_extra, onnx_runtime
from fplive.descriptors.own.layout import LEAST, MOST, STEP, Form, Layout
from fplive.errors import SetupError
from fplive.limits import MAX_ARCHIVE_BYTES, MEBIBYTE

MOST_BYTES = MAX_ARCHIVE_BYTES - 32 * MEBIBYTE  # the rest of a bundle needs room too
MOST_CHANNELS = 4096
MOST_BATCH = 64
SIDES = range(16, 2 * MOST + 1)
TRIED = (LEAST, LEAST + 2 * STEP), (LEAST + 4 * STEP, LEAST + STEP)  # where the size is free
RUNTIME_DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}
# Operators that round a layer's input to 8 bits or multiply in them, and that `Graph` leaves so.
EIGHT_BIT = re.compile(r"Q[A-Z]|Quantize|DynamicQuantize(?!Linear)|.*(Integer|NBits)")
DTYPES = {
    "tensor(float)": "float32",
    "tensor(float16)": "float16",
    "tensor(double)": "float64",
    "tensor(uint8)": "uint8",
}


class UnfitError(Exception):
    """Its words follow the file's name."""


def read_network(place: Path | None) -> tuple[Array, Array, Array]:
    """The graph, its layout and its credit, as a bundle keeps them."""
    path = _file_at(place)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UnfitError(
                f"is larger than the {MOST_BYTES // MEBIBYTE} MiB that a bundle has room for; "
                "export fewer layers, or in float16"
            )
        content = path.read_bytes()
        _require_whole_and_plain(content, path)
        graph = Graph(content)
        layout = _with_output(graph, _input_of(graph))
    except UnfitError as error:
        raise SetupError(f"{path} {error}") from None
    digest = hashlib.sha256(content).hexdigest()[:16]
    notice = f"the user's own network, from {path.name} (SHA-256 {digest}), on that file's terms"
    credit = np.frombuffer(notice.encode(errors="replace"), np.uint8)
    return np.frombuffer(content, np.uint8), layout.packed(), credit


def _file_at(place: Path | None) -> Path:
    if place is None:
        raise SetupError("onnx needs your network; name it, as in --filters mine.onnx")
    found = sorted(place.glob("*.onnx")) if place.is_dir() else [place]
    if len(found) != 1:
        raise SetupError(f"{place} holds {len(found)} .onnx files; name one with --filters")
    if not found[0].is_file():
        raise SetupError(f"there is no file {found[0]}; name your network with --filters")
    return found[0]


def _require_whole_and_plain(content: bytes, path: Path) -> None:
    """The runtime would refuse most of these too, but without the cause."""
    onnx = from_extra("onnx")
    try:
        model = onnx.load_from_string(with_float_products(content))
    except Exception:  # protobuf's own error
        model = onnx.ModelProto()
    if not model.graph.output:
        raise UnfitError("is no ONNX graph; export the network again, as with torch.onnx.export")
    known = RUNTIME_DOMAINS | {each.domain for each in model.functions}
    for part in _parts(model, onnx.TensorProto):
        if isinstance(part, onnx.TensorProto) and part.data_location == part.EXTERNAL:
            other = next((e.value for e in part.external_data if e.key == "location"), "")
            raise UnfitError(
                f"keeps its weights in another file, {other!r}, which a bundle cannot carry; "
                "export with external_data=False, or save it whole in Python: "
                f"import onnx; onnx.save(onnx.load({str(path)!r}), 'whole.onnx')"
            )
        if isinstance(part, onnx.NodeProto) and part.domain not in known:
            raise UnfitError(
                f"needs the custom operator {f'{part.domain}.{part.op_type}'!r}; "
                "export it with ONNX's standard operators"
            )
        if isinstance(part, onnx.NodeProto) and EIGHT_BIT.match(part.op_type):
            raise UnfitError(
                f"computes in 8 bits ({part.op_type}), so its results would differ between "
                "machines; export it unquantised, or quantise it with quantize_dynamic"
            )


def _parts(message: Any, leaf: type) -> Iterator[Any]:
    """It and every message in it, so also those of branches, loops and functions."""
    yield message
    if not isinstance(message, leaf):
        for field, value in message.ListFields():
            if field.message_type:
                for each in [value] if hasattr(value, "ListFields") else value:
                    yield from _parts(each, leaf)


def _input_of(graph: Graph) -> Layout:
    version = onnx_runtime().__version__
    try:
        inputs = graph.open().get_inputs()
    except Exception as error:  # the runtime's errors share no class
        raise UnfitError(
            f"does not open in ONNX Runtime {version} ({_brief(error)}); "
            "export it again, with standard operators and an older opset"
        ) from error
    if len(inputs) != 1:
        raise UnfitError(f"has {len(inputs)} inputs; export it with the picture as its only one")
    [given] = inputs
    if given.type not in DTYPES:
        raise UnfitError(f"takes {given.type}; export it for float32, float16 or uint8")
    shape = [each if isinstance(each, int) and each > 0 else None for each in given.shape]
    if len(shape) != 4 or not {shape[1], shape[3]} & {1, 3}:
        raise UnfitError(
            f"takes the shape {given.shape}; export it for (batch, channels, height, width) or "
            "(batch, height, width, channels), with the channels fixed at 1 or 3"
        )
    last = shape[1] not in (1, 3)
    colours = shape.pop(3 if last else 1)
    batch, height, width = shape
    if (batch or 1) > MOST_BATCH or any(each and each not in SIDES for each in (height, width)):
        raise UnfitError(
            f"takes the shape {given.shape}; export it for a batch of up to {MOST_BATCH}, "
            f"and sides from {SIDES[0]} to {SIDES[-1]} pixels"
        )
    return Layout(given.name, DTYPES[given.type], batch or 1, colours or 1, last, height, width)


def _with_output(graph: Graph, layout: Layout) -> Layout:
    sizes = [(layout.height or height, layout.width or width) for height, width in TRIED]
    outputs = [_tried(graph, layout, size) for size in sizes]
    if not np.array_equal(outputs[0], _tried(graph, layout, sizes[0])):
        raise UnfitError("gives one picture different values each time; export it in eval mode")
    layout = replace(layout, form=_form(outputs, sizes[0], layout.colours_last))
    try:
        maps = list(map(layout.as_map, outputs, sizes))
    except ValueError as error:
        raise UnfitError(f"gives tokens, but {error}; pool them in the network") from None
    channels, other = (each.shape[2] for each in maps)
    if channels != other or not 0 < channels <= MOST_CHANNELS:
        counts = " or ".join(map(str, sorted({channels, other})))
        raise UnfitError(
            f"gives {counts} values; export a fixed number of up to {MOST_CHANNELS}, "
            "or a map that is not flattened"
        )
    return replace(layout, channels=channels)


def _tried(graph: Graph, layout: Layout, size: tuple[int, int]) -> Array:
    try:
        [output] = layout.run(graph, [_ridges(size)])
    except Exception as error:  # as above
        fixed = layout.height and layout.width
        raise UnfitError(
            f"fails on a picture of {size[0]} x {size[1]} ({_brief(error)}); "
            f"export it {'with the batch as its first axis' if fixed else 'at a fixed size'}"
        ) from error
    if output.dtype.kind != "f":
        raise UnfitError(f"gives {output.dtype} first; make features or logits its first output")
    if not np.isfinite(output).all():
        raise UnfitError("gives values that are not finite; check its weights, or use float32")
    return output


def _ridges(size: tuple[int, int]) -> Floats:
    """From 0 to 1, which every kind of picture holds."""
    return np.asarray((1 + np.sin(np.indices(size).sum(axis=0) / 2)) / 2)


def _form(outputs: list[Array], size: tuple[int, int], colours_last: bool) -> Form:
    first, second = (each.shape for each in outputs)
    if sum(side > 1 for side in np.maximum(first, second)) <= 1:
        return "vector"
    if len(first) == 2:
        return "tokens"
    if len(first) != 3:
        raise UnfitError(f"gives each picture the shape {first}; export a vector, a map or tokens")

    def doubt(last: bool) -> tuple[bool, float, bool]:
        """Channels do not change with the picture, and a map has the picture's proportions."""
        axis, (rows, columns) = (2, first[:2]) if last else (0, first[1:])
        stretch = abs(math.log(max(rows, 1) * size[1] / (max(columns, 1) * size[0])))
        return first[axis] != second[axis], stretch, last != colours_last

    return "channels last" if doubt(True) < doubt(False) else "channels first"


def _brief(error: Exception) -> str:
    """The runtime's messages end with their cause."""
    return " ".join(str(error).split())[-200:]

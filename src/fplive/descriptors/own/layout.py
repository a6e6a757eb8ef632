"""How a finger is cut into the windows that a user's network takes, and how its output is read."""

import json
from dataclasses import asdict, dataclass
from itertools import product
from typing import Literal, Self

import numpy as np

from fplive.arrays import Array, Floats, Mask
from fplive.descriptors.networks.pooling import Picture
from fplive.descriptors.networks.runtime import Graph

MOST_EXTRA_TOKENS = 8  # a class token and registers, which come before the patches
UNEVEN_PATCH = 14  # DINOv2's, which need not divide a side

Form = Literal["vector", "channels first", "channels last", "tokens"]

# A free side is the finger's own, made one that any usual network can halve five times.
STEP, LEAST, MOST = 32, 96, 512  # pixels
MOST_WINDOWS = 64
MOST_PIXELS = 4 * MOST**2  # in all the windows of one finger

Size = tuple[int | None, int | None]  # the height and the width; None is free


@dataclass(frozen=True)
class Layout:
    """Found once, in training. A bundle keeps it, so its answers rest on no guess."""

    input: str
    dtype: str
    batch: int
    colours: int
    colours_last: bool
    height: int | None  # None is free
    width: int | None
    form: Form = "vector"
    channels: int = 0

    @classmethod
    def unpacked(cls, bank: Array) -> Self:
        return cls(**json.loads(bank.tobytes()))

    def packed(self) -> Array:
        return np.frombuffer(json.dumps(asdict(self)).encode(), np.uint8)

    def run(self, graph: Graph, pictures: list[Floats]) -> list[Array]:
        """The first output for each picture. A fixed batch is filled with repeats."""
        outputs: list[Array] = []
        for start in range(0, len(pictures), self.batch):
            some = np.array(pictures[start : start + self.batch])
            some = np.resize(some, (self.batch, *some.shape[1:]))
            some = np.rint(some * 255) if self.dtype == "uint8" else some
            batch = np.stack([some] * self.colours, axis=-1 if self.colours_last else 1)
            output = graph.run({self.input: batch.astype(self.dtype)})
            if self.batch == 1 and output.ndim < 2:  # the network squeezed the batch away
                output = output.reshape(1, -1)
            if output.shape[:1] != (self.batch,):
                raise ValueError(f"a batch of {self.batch} gives the shape {output.shape}")
            outputs += list(output)
        return outputs[: len(pictures)]

    def as_map(self, output: Array, window: tuple[int, ...]) -> Array:
        """(rows, columns, channels). A vector has one place."""
        if self.form == "vector":
            return output.reshape(1, 1, -1)
        if self.form == "tokens":
            rows, columns = _grid(len(output), *window)
            return output[-rows * columns :].reshape(rows, columns, -1)
        return np.moveaxis(output, 0, 2) if self.form == "channels first" else output


def _grid(tokens: int, height: int, width: int) -> tuple[int, int]:
    for patch in range(1, min(height, width) + 1):
        rows, columns = height // patch, width // patch
        fits = height % patch == width % patch == 0 or patch == UNEVEN_PATCH
        if fits and 0 <= tokens - rows * columns <= MOST_EXTRA_TOKENS:
            return rows, columns
    raise ValueError(f"{tokens} tokens are no grid of patches over {height} x {width} pixels")


@dataclass(frozen=True)
class Window:
    pixels: Floats
    mask: Mask
    corner: tuple[int, int]  # in the padded picture


def windows_of(picture: Picture, size: Size, glass: float) -> list[Window]:
    """The fewest that cover it, but for those that are mostly glass. No pixel is resampled."""
    shape = picture.mask.shape
    height, width = sides = [
        wanted or int(np.clip(have + -have % STEP, LEAST, MOST))
        for wanted, have in zip(size, shape, strict=True)
    ]
    spare = [(each // 2, each - each // 2) for each in np.subtract(sides, shape).clip(0)]
    pixels, mask = np.pad(picture.pixels, spare, constant_values=glass), np.pad(picture.mask, spare)
    windows = []
    for top, left in product(*map(_starts, mask.shape, sides)):
        box = np.s_[top : top + height, left : left + width]
        windows.append(Window(pixels[box], mask[box], (top, left)))
    windows.sort(key=lambda each: -np.count_nonzero(each.mask))
    most = int(np.clip(MOST_PIXELS // (height * width), 1, MOST_WINDOWS))
    return [each for each in windows[:most] if 2 * each.mask.sum() >= windows[0].mask.sum()]


def _starts(length: int, side: int) -> list[int]:
    return [round(each) for each in np.linspace(0, length - side, -(-length // side))]

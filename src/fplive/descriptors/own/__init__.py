"""Any image network of the user's own, from an ONNX file."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Mask
from fplive.descriptors.banks import Banks
from fplive.descriptors.base import Descriptor
from fplive.descriptors.networks.pooling import WHITE, Picture, PooledNetwork
from fplive.descriptors.networks.runtime import Graph
from fplive.descriptors.own.inspection import read_network
from fplive.descriptors.own.layout import Layout, Size, Window, windows_of
from fplive.errors import CannotJudgeError, Cause, SetupError
from fplive.ridges.region import Region

BANKS = GRAPH, LAYOUT, NOTICE = "onnx", "onnx-layout", "onnx-notice"  # their names in a bundle
COVERED = 0.5  # the share of a place that must lie on the finger


@dataclass(frozen=True)
class OwnNetwork(PooledNetwork):
    """A vector's mean over the windows, or a map's means and deviations over the finger."""

    name = "onnx"
    notice = NOTICE

    log: bool = False
    standard: bool = True  # if not, plain greys from 0 to 1, on white

    @property
    def filters(self) -> dict[str, Array]:
        return self.banks.together(BANKS, self._read)

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.filters[GRAPH].tobytes())

    @cached_property
    def layout(self) -> Layout:
        return Layout.unpacked(self.filters[LAYOUT])

    @property
    def gives_map(self) -> bool:
        return self.layout.form != "vector"

    @property
    def length(self) -> int:
        return self.layout.channels * (2 if self.gives_map else 1)

    @property
    def standardises(self) -> bool:
        return self.standard and self.layout.dtype != "uint8"

    def windows(self, region: Region, size: Size) -> list[Window]:
        """What a network of this size is shown, if it takes floats. It needs no network."""
        return _cut(Picture.of(self.toned(region), self.standard), size, self.standard)

    def respond(self, picture: Picture) -> tuple[Floats, Mask]:
        windows = _cut(picture, (self.layout.height, self.layout.width), self.standardises)
        centres, responses = [], []
        for window, grid in zip(windows, self._maps(windows), strict=True):
            mask = window.mask.astype(np.float32)
            cover = cv2.resize(mask, grid.shape[1::-1], interpolation=cv2.INTER_AREA)
            chosen = cover >= min(COVERED, cover.max())
            steps = np.divide(mask.shape, chosen.shape)
            centres.append(((np.argwhere(chosen) + 0.5) * steps).astype(int) + window.corner)
            responses.append(grid[chosen])
        # In the order of a mask's pixels, and once where windows overlap.
        points, first = np.unique(np.vstack(centres), axis=0, return_index=True)
        places = np.zeros(points.max(axis=0) + 1, bool)
        places[tuple(points.T)] = True
        return np.vstack(responses)[first], places

    def joined(self, means: Floats, deviations: Floats) -> Floats:
        return super().joined(means, deviations) if self.gives_map else means

    def describe_wedges(self, region: Region, width: int) -> Floats:
        """A vector has no places to pool, so the network runs again for each wedge."""
        kind = PooledNetwork if self.gives_map else Descriptor
        return kind.describe_wedges(self, region, width)

    def _read(self) -> tuple[Array, ...]:
        """Also rehearses it as its bundle will, on the greys that these settings give."""
        place = self.banks.network_file
        arrays = read_network(place)
        try:
            replace(self, banks=Banks.stored(dict(zip(BANKS, arrays, strict=True)))).rehearse()
        except CannotJudgeError as error:
            raise SetupError(
                f"{place} fails on a small drawn print: {error.detail}; export it at a fixed "
                "size, and if it expects greys from 0 to 1, write onnx:standard=no"
            ) from error
        return arrays

    def _maps(self, windows: list[Window]) -> list[Array]:
        """A network that passed its trial may still fail on one print, which then gets no score."""
        self.graph.open()
        try:
            outputs = self.layout.run(self.graph, [each.pixels for each in windows])
            maps = [self.layout.as_map(each, windows[0].mask.shape) for each in outputs]
        except Exception as error:  # the runtime's errors share no class
            raise CannotJudgeError(Cause.UNFAMILIAR, "the network fails at its size") from error
        if not all(m.shape[2:] == (self.layout.channels,) and np.isfinite(m).all() for m in maps):
            detail = f"the network does not give {self.layout.channels} finite values for it"
            raise CannotJudgeError(Cause.UNFAMILIAR, detail)
        return maps


def _cut(picture: Picture, size: Size, standard: bool) -> list[Window]:
    return windows_of(picture, size, glass=0 if standard else WHITE)

"""Writes embeddings as they come, a row a probe, in the format that the file's ending picks."""

import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np

from fplive.errors import SetupError
from fplive.files.output_types import COLUMN, OutputType, every_line, starting
from fplive.liveness.embedding import LENGTH

BLOCK = 4096  # rows that are held before they are written
VALUE = np.dtype("<f4")
MAT_TITLE = b"MATLAB 5.0 MAT-file, embeddings by fplive"
MAT_VARIABLE = b"embeddings"
# From MathWorks' "MAT-File Format", level 5:
MI_INT8, MI_INT32, MI_UINT32, MI_SINGLE, MI_MATRIX, MX_SINGLE_CLASS = 1, 5, 6, 7, 14, 7

NUMBER = rb"-?\d\.\d{8}e[-+]\d\d"
NAME = "file of embeddings"


class TextRows:
    kind = OutputType(
        NAME,
        every_line(rb"%b(?:[ ,\t]%b){%d}" % (NUMBER, NUMBER, LENGTH - 1)),
        COLUMN,
        private=True,
    )
    separator = " "

    def __init__(self, file: IO[bytes], count: int) -> None:
        self._file, self._count = file, count
        self._block: list[Sequence[float]] = []
        self._written = 0
        self._begin()
        self._start = file.tell()

    def add(self, embedding: Sequence[float] | None) -> None:
        """A failed image keeps its row, as zeros."""
        self._block.append(embedding or [0.0] * LENGTH)
        if len(self._block) == BLOCK:
            self._flush()

    def finish(self) -> None:
        self._flush()
        if self._written != self._count:
            raise SetupError("the list changed while it was read; run the command again")

    def _flush(self) -> None:
        self._write(np.array(self._block, VALUE).reshape(-1, LENGTH))
        self._written += len(self._block)
        self._block.clear()

    def _begin(self) -> None:
        """Writes what stands before the rows."""

    def _write(self, rows: np.ndarray) -> None:
        np.savetxt(self._file, rows, "%.8e", self.separator, os.linesep)  # holds a float32


class CsvRows(TextRows):
    separator = ","


class TsvRows(TextRows):
    separator = "\t"


class NumPyRows(TextRows):
    kind = OutputType(
        NAME,
        starting(rb"\x93NUMPY.{4}\{'descr': '<f4'[^}]*\(\d+, %d\)" % LENGTH),
        (".npy",),
        private=True,
    )

    def _begin(self) -> None:
        header = {"descr": VALUE.str, "fortran_order": False, "shape": (self._count, LENGTH)}
        np.lib.format.write_array_header_1_0(self._file, header)

    def _write(self, rows: np.ndarray) -> None:
        self._file.write(rows.tobytes())


class MatlabRows(TextRows):
    """SciPy would write it, but would add half to the executable's size."""

    kind = OutputType(NAME, starting(MAT_TITLE), (".mat",), private=True)

    def _begin(self) -> None:
        size = self._count * LENGTH * VALUE.itemsize
        matrix = (
            _element(MI_UINT32, struct.pack("<II", MX_SINGLE_CLASS, 0))
            + _element(MI_INT32, struct.pack("<ii", self._count, LENGTH))
            + _element(MI_INT8, MAT_VARIABLE)
            + struct.pack("<II", MI_SINGLE, size)
        )
        header = struct.pack("<116s8xH2s", MAT_TITLE.ljust(116), 0x0100, b"IM")
        self._file.write(header + struct.pack("<II", MI_MATRIX, len(matrix) + size) + matrix)

    def _write(self, rows: np.ndarray) -> None:
        for index, column in enumerate(rows.T):  # MATLAB stores column after column
            self._file.seek(self._start + (index * self._count + self._written) * VALUE.itemsize)
            self._file.write(column.tobytes())


def _element(kind: int, content: bytes) -> bytes:
    return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)


def writer_for(path: Path) -> type[TextRows]:
    writers = {".npy": NumPyRows, ".mat": MatlabRows, ".csv": CsvRows, ".tsv": TsvRows}
    return writers.get(path.suffix.lower(), TextRows)

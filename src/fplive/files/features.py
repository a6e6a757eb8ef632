"""Writes features to an .npz file, holding only one image's rows in memory."""

import shutil
import zipfile
from collections.abc import Iterable

import numpy as np

from fplive.arrays import Floats
from fplive.files.outputs import Output, replacing


def write_features(
    output: Output, length: int, described: Iterable[tuple[str, Floats | None]]
) -> None:
    """`features`, `ok` and `image` have an entry for each row, and `paths` for each image."""
    paths, counts, succeeded = [], [], []
    with replacing(output) as (file,), output.scratch() as values:
        for written, rows in described:
            paths.append(written)
            succeeded.append(rows is not None)
            counts.append(1 if rows is None else len(rows))
            values.write(
                (np.full(length, np.nan) if rows is None else rows).astype("<f8").tobytes()
            )
        image = np.repeat(np.arange(len(paths)), counts)
        columns = {
            "paths": np.array(paths, str),
            "image": image,
            "ok": np.array(succeeded, bool)[image],
        }
        with zipfile.ZipFile(file, "w") as archive:
            for name, column in columns.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, column)
            with archive.open("features.npy", "w", force_zip64=True) as member:
                header = {"descr": "<f8", "fortran_order": False, "shape": (len(image), length)}
                np.lib.format.write_array_header_1_0(member, header)
                values.seek(0)
                shutil.copyfileobj(values, member)

"""The container of bundles and enrolments: a ZIP of JSON, NumPy arrays and their checksum."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fplive.arrays import Array
from fplive.errors import PluginError, SetupError, UnknownPartError
from fplive.files.output_types import BUNDLE
from fplive.files.outputs import Output, write_together
from fplive.limits import MAX_ARCHIVE_BYTES, MEBIBYTE

HEADER = "header.json"
CHECKSUM = "sha256.txt"
TOO_LARGE = f"is larger than {MAX_ARCHIVE_BYTES // MEBIBYTE} MiB"


def write_archive(
    path: Path, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    """The same content always gives the same bytes."""
    members = {HEADER: json.dumps({"kind": kind, "format": version, **header}, indent=1).encode()}
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    members[CHECKSUM] = _checksum(members)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    if packed.tell() > MAX_ARCHIVE_BYTES:
        raise SetupError(f"the {kind} {TOO_LARGE}, so {path} was not written; split it")
    write_together({Output(path, BUNDLE): packed.getvalue()})


@contextmanager
def read_archive(
    path: Path, kind: str, version: int
) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Yields the header and the arrays. An error in the block, too, means a damaged file."""
    if not path.is_file():
        raise SetupError(f"there is no {kind} file {path}")
    try:
        members = _members(path)
        header = json.loads(members[HEADER])
        if header["kind"] != kind:
            raise SetupError(f"{path} is not an fplive {kind}; name the right file")
        if header["format"] > version:
            raise SetupError(
                f"{path} has the newer format {header['format']}, and this version reads up to "
                f"{version}; upgrade fplive"
            )
        if members.pop(CHECKSUM) != _checksum(members):
            raise ValueError("its checksum does not match")
        del members[HEADER]
        yield (
            header,
            {
                name.removesuffix(".npy"): np.load(io.BytesIO(content), allow_pickle=False)
                for name, content in members.items()
            },
        )
    except SetupError:
        raise
    except PluginError as error:
        raise SetupError(f"{path} needs {error}") from None
    except UnknownPartError as error:
        raise SetupError(
            f"{path} needs {error}, which this version lacks; upgrade fplive"
        ) from None
    except Exception as error:  # zipfile, json and NumPy each have many ways to reject bad bytes
        detail = " ".join(str(error).split())[:120]
        raise SetupError(
            f"the {kind} {path} is damaged ({detail}); copy or make it again"
        ) from error


def _members(path: Path) -> dict[str, bytes]:
    if path.stat().st_size <= MAX_ARCHIVE_BYTES:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            if sum(entry.file_size for entry in entries) <= MAX_ARCHIVE_BYTES:
                return {e.filename: archive.open(e).read(e.file_size) for e in entries}
    raise SetupError(f"{path} {TOO_LARGE}, so fplive did not write it; name another file")


def _checksum(members: Mapping[str, bytes]) -> bytes:
    digest = hashlib.sha256()
    for name, content in sorted(members.items()):
        digest.update(f"{name}\n{len(content)}\n".encode() + content)
    return digest.hexdigest().encode()

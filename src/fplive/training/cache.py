"""Keeps features on disk, by the image's content and the stages that gave them."""

import hashlib
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fplive import __version__
from fplive.arrays import Array, Grey
from fplive.liveness.features import Features
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.stages import Measurement

OWNER_ONLY = 0o700


@dataclass(frozen=True)
class FeatureCache:
    folder: Path | None = None  # None keeps nothing
    added: set[Path] = field(default_factory=set)  # the entries that this run had to compute
    # For as long as the run lasts: what training fitted to these features, by seed.
    fits: defaultdict[int, dict[Hashable, Any]] = field(default_factory=lambda: defaultdict(dict))

    @classmethod
    def at(cls, folder: Path | None) -> "FeatureCache":
        if folder and not folder.exists():
            folder.mkdir(OWNER_ONLY, parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")  # the features are biometric data
        return cls(folder)

    def features(self, pipeline: Pipeline, origin: str, image: Callable[[], Grey]) -> Features:
        """`origin` names the image, which is only made if some of its features are not kept."""
        if self.folder is None:
            return pipeline.features(image())
        features: Features = {}
        missing: dict[Measurement, Path] = {}
        for stage, key in zip(pipeline.measurements, pipeline.keys, strict=True):
            name = hashlib.sha256(f"{__version__} {origin} {key}".encode()).hexdigest()[:32]
            path = self.folder / name[:2] / name
            if (kept := _read(path, stage.placeholders())) is None:
                missing[stage] = path
            else:
                features |= kept
        if missing:
            features |= Pipeline((*pipeline.preparations, *missing)).features(image())
        for stage, path in missing.items():
            _write(path, [features[name] for name in stage.placeholders()])
            self.added.add(path)
        return features


def _read(path: Path, shapes: Features) -> Features | None:
    """None if it is absent or damaged: either way, it is extracted again."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    if len(content) <= 4 or zlib.crc32(content[4:]).to_bytes(4) != content[:4]:
        return None
    ends = np.frombuffer(content, "<u4", len(shapes), offset=4)
    values = np.split(np.frombuffer(content, "<f4", offset=4 + ends.nbytes), ends[:-1])
    return {
        name: each.reshape((-1, *like.shape[1:]) if like.ndim else ())
        for (name, like), each in zip(shapes.items(), values, strict=True)
    }


def _write(path: Path, arrays: list[Array]) -> None:
    """A checksum, where each array ends, and the values. An .npz took a third of `compare`."""
    ends = np.cumsum([each.size for each in arrays]).astype("<u4")
    content = ends.tobytes() + b"".join(each.astype("<f4").tobytes() for each in arrays)
    path.parent.mkdir(OWNER_ONLY, exist_ok=True)
    # tempfile makes its files for their owner only.
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(zlib.crc32(content).to_bytes(4) + content)
    Path(draft.name).replace(path)

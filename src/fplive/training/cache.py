"""Keeps features on disk, by the image's content and the stages that gave them."""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fplive import __version__
from fplive.arrays import Grey
from fplive.descriptors.banks import digest_of
from fplive.descriptors.plugins import revisions
from fplive.detector.features import Features
from fplive.detector.pipeline import Pipeline
from fplive.detector.stages import Measurement

OWNER_ONLY = 0o700


@dataclass(frozen=True)
class FeatureCache:
    folder: Path | None = None  # None keeps nothing
    added: set[Path] = field(default_factory=set)  # the entries that this run had to compute
    # For as long as the run lasts: what training fitted to these features, by seed.
    fits: defaultdict[int, dict[Hashable, Any]] = field(default_factory=lambda: defaultdict(dict))

    @classmethod
    def at(cls, folder: Path) -> "FeatureCache":
        if not folder.exists():
            folder.mkdir(OWNER_ONLY, parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")  # the features are biometric data
        return cls(folder)

    def features(self, pipeline: Pipeline, origin: str, image: Callable[[], Grey]) -> Features:
        """`origin` names the image, which is only made if some of its features are not kept."""
        if self.folder is None:
            return pipeline.features(image())
        features: Features = {}
        missing: dict[Measurement, Path] = {}
        for stage in pipeline.measurements:
            name = _name(origin, Pipeline((*pipeline.preparations, stage)))
            path = self.folder / name[:2] / f"{name}.npz"
            if (kept := _read(path)) is None:
                missing[stage] = path
            else:
                features |= kept
        if missing:
            features |= Pipeline((*pipeline.preparations, *missing)).features(image())
        for stage, path in missing.items():
            _write(path, {name: features[name] for name in stage.placeholders()})
            self.added.add(path)
        return features


def _name(origin: str, pipeline: Pipeline) -> str:
    key = f"{__version__} {origin} {pipeline!r} {digest_of(pipeline.filters())}"
    key += revisions(pipeline.plugins)
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def _read(path: Path) -> Features | None:
    try:
        with path.open("rb") as file, np.load(file) as entry:
            return dict(entry)
    except Exception:  # absent or damaged: either way, extract it again
        return None


def _write(path: Path, features: Features) -> None:
    path.parent.mkdir(OWNER_ONLY, exist_ok=True)
    # tempfile makes its files for their owner only.
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        np.savez(draft, allow_pickle=False, **features)
    Path(draft.name).replace(path)

"""Copies the plug-ins that bundles need to where the freezing Python, another one, finds them."""

import shutil
from collections.abc import Iterable
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import Distribution
from importlib.util import find_spec
from pathlib import Path

from notices import LICENCE_FILE

from fplive.descriptors.plugins import GROUP, entry_of
from fplive.errors import SetupError
from fplive.liveness.bundle import Bundle


def gather(bundles: Iterable[Bundle], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    kinds = {type(each) for bundle in bundles for each in bundle.model.pipeline.plugins}
    for entry in map(entry_of, kinds):
        _copy_code(entry.module.partition(".")[0], folder)
        metadata = folder / f"{entry.dist.name.replace('-', '_')}.dist-info"
        if not metadata.exists():
            _write_metadata(entry.dist, metadata)
        with (metadata / "entry_points.txt").open("a", encoding="utf-8") as points:
            points.write(f"{entry.name} = {entry.value}\n")
    for path in folder.rglob("*"):
        if path.name.endswith(tuple(EXTENSION_SUFFIXES)):
            raise SetupError(f"{path.relative_to(folder)} is compiled; pack only pure Python")


def _copy_code(name: str, folder: Path) -> None:
    """From where it is imported, since an editable install does not list its files."""
    spec = find_spec(name)
    if spec.submodule_search_locations is None:
        shutil.copy(spec.origin, folder)
    for place in spec.submodule_search_locations or []:
        ignore = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(place, folder / name, ignore=ignore, dirs_exist_ok=True)


def _write_metadata(package: Distribution, folder: Path) -> None:
    """Not a copy of the installed metadata, which can hold paths of this machine."""
    folder.mkdir()
    (folder / "METADATA").write_text(f"Name: {package.name}\nVersion: {package.version}\n")
    (folder / "entry_points.txt").write_text(f"[{GROUP}]\n")
    licences = [file.read_binary() for file in package.files or [] if LICENCE_FILE.match(file.name)]
    if licences:
        (folder / "LICENSE").write_bytes(b"\n".join(licences))

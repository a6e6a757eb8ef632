"""Descriptors from other packages. Only an installed package's entry point leads to an import."""

import hashlib
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

from fplive.descriptors.base import Descriptor
from fplive.errors import SetupError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "fplive.descriptors"
NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
PACKAGE_WORD = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+!-]{0,99}")


@dataclass(frozen=True)
class Package:
    """A distribution. Both fields may come from a stranger's file, and go into messages."""

    name: str
    version: str

    def __post_init__(self) -> None:
        if not all(PACKAGE_WORD.fullmatch(each) for each in (self.name, self.version)):
            raise ValueError("a package's name or version is not valid")

    @classmethod
    def of(cls, entry: "EntryPoint") -> Self:
        assert entry.dist
        return cls(re.sub(r"[-_.]+", "-", entry.dist.name).lower(), entry.dist.version)

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"


def entries(name: str | None = None) -> list["EntryPoint"]:
    """Reads the installed packages' metadata, and imports none of them."""
    from importlib.metadata import entry_points  # too slow for every start

    return [each for each in entry_points(group=GROUP) if name in (None, each.name)]


def find(name: str, package: Package | None = None) -> type[Descriptor] | None:
    """The installed descriptor of this name. If a package is given, only from a version of it."""
    claims = [e for e in entries(name) if not package or Package.of(e).name == package.name]
    if len(claims) > 1:
        rivals = " and ".join(sorted(Package.of(each).name for each in claims))
        raise SetupError(f"the packages {rivals} each add a descriptor {name!r}; uninstall one")
    return _load(claims[0]) if claims else None


def _load(entry: "EntryPoint") -> type[Descriptor]:
    title = f"the descriptor {entry.name!r} of {Package.of(entry)}"
    try:
        kind = entry.load()
    except Exception as error:  # an import may raise anything
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise SetupError(f"{title} cannot be imported ({cause}); repair that package") from error
    if not (isinstance(kind, type) and issubclass(kind, Descriptor)):
        raise SetupError(f"{title} must be a subclass of fplive.Descriptor; repair that package")
    if getattr(kind, "name", None) != entry.name:
        raise SetupError(f"{title} must have its entry point's name; repair that package")
    return kind


def entry_of(kind: type[Descriptor]) -> "EntryPoint | None":
    """None for a class that no installed package offers."""
    imported = (each for each in entries(kind.name) if each.module in sys.modules)
    return next((each for each in imported if each.load() is kind), None)


def package_of(kind: type[Descriptor]) -> Package | None:
    entry = entry_of(kind)
    return Package.of(entry) if entry else None


def how_to_offer(name: str) -> str:
    return (
        f"install a package that has the class as the entry point {name!r} in the group {GROUP} "
        "(see docs/own-descriptor.md)"
    )


def revisions(descriptors: Iterable[Descriptor]) -> str:
    """Changes with a plug-in's version, and with its module, which its author edits in place."""
    return "".join(_revision(type(each)) for each in descriptors)


@cache
def _revision(kind: type[Descriptor]) -> str:
    file = Path(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")
    code = file.read_bytes() if file.is_file() else b""
    return f" {package_of(kind)} {hashlib.sha256(code).hexdigest()}"

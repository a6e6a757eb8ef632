"""What a bundle is made of: frozen dataclasses, which it stores by their names."""

from dataclasses import field
from typing import Any, ClassVar

PARTS: dict[str, type["Part"]] = {}


class Part:
    """A subclass that has a `name` can be saved and loaded, once its module has been imported."""

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            PARTS[cls.name] = cls


def learnt() -> Any:
    """A field that training fills in, and that the bundle stores."""
    return field(default=None)


def setting(default: Any) -> Any:
    """A field that only training reads, and that the bundle leaves out."""
    return field(default=default, compare=False)
